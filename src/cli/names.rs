//! Matches the names of a program's parameters with those that files and users give.
//!
//! Both are *paths*: `params['h'][0]['w']`, `params.h.0.w` and `params/h/0/w` are one. A parameter's
//! path starts with a *root*, here `params`, of which a file knows nothing.

use std::collections::HashMap;

use hloom::{Result, Signature};
use itertools::Itertools;

use super::invalid;

type Path<'a> = Vec<&'a str>;

fn path(name: &str) -> Path<'_> {
    name.split(['[', ']', '\'', '"', '.', '/']).filter(|part| !part.is_empty()).collect()
}

/// The position, the name and the path of each parameter that has a name.
pub struct Names<'a>(Vec<(usize, &'a str, Path<'a>)>);

impl<'a> Names<'a> {
    pub fn of(signature: &'a Signature) -> Self {
        let named = |at| signature.name_of(at).map(|name| (at, name, path(name)));
        Self((0..signature.argument_labels.len()).filter_map(named).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The one parameter that has this path, or else whose path ends so.
    pub fn find(&self, name: &str) -> Result<usize> {
        let wanted = path(name);
        let ending = self.0.iter().filter(|it| it.2.ends_with(&wanted));
        match ending.min_set_by_key(|it| it.2 != wanted)[..] {
            [] => Err(self.unknown(name)),
            [&(at, ..)] => Ok(at),
            ref several => Err(ambiguous(name, several.iter().map(|it| it.1))),
        }
    }

    /// The parameters whose paths, with or without their roots, start with `pattern`, in which `*`
    /// stands for any text.
    #[cfg(feature = "compiler")]
    pub fn matching(&self, pattern: &str) -> Result<Vec<usize>> {
        let dotted = path(pattern).join(".");
        let patterns = [dotted.clone(), dotted + ".*"].map(|it| wildmatch::WildMatch::new(&it));
        let matches = |parts: &[&str]| patterns.iter().any(|it| it.matches(&parts.join(".")));
        let found =
            self.0.iter().filter(|(.., path)| matches(path) || path.get(1..).is_some_and(matches));
        Some(found.map(|it| it.0).collect_vec())
            .filter(|it| !it.is_empty())
            .ok_or_else(|| self.unknown(pattern))
    }

    /// Pairs of a parameter that `is_open`, and the position in `stored` of its array.
    pub fn bind(
        &self,
        stored: &[&str],
        is_open: impl Fn(usize) -> bool,
    ) -> Result<Vec<(usize, usize)>> {
        let paths = stored.iter().map(|name| path(name)).collect_vec();
        let whole: HashMap<&[&str], _> =
            paths.iter().enumerate().map(|(at, it)| (&it[..], at)).into_group_map();
        // A checkpoint may have a root of its own, as `bert.` is in that of a model with a head.
        let rootless = paths
            .iter()
            .enumerate()
            .filter_map(|(at, it)| Some((it.get(1..)?, at)))
            .into_group_map();
        let offers = self.0.iter().filter(|it| is_open(it.0)).filter_map(|(at, name, path)| {
            let (cut, arrays) =
                match (0..path.len()).find_map(|cut| Some((cut, whole.get(&path[cut..])?))) {
                    Some(found) => found,
                    None => (1, rootless.get(path.get(1..).filter(|rest| !rest.is_empty())?)?),
                };
            Some((*at, *name, &path[..cut], arrays))
        });
        let offers = offers.collect_vec();
        // A root may be longer, as `state.params` is, if it is that of most parameters.
        let usual = offers
            .iter()
            .map(|it| it.2)
            .counts()
            .into_iter()
            .max_by_key(|&(root, count)| (count, std::cmp::Reverse(root)));
        let mut claims = HashMap::<_, Vec<_>>::new();
        for (at, name, root, arrays) in
            offers.iter().filter(|it| it.2.len() <= 1 || usual.is_some_and(|usual| usual.0 == it.2))
        {
            match arrays[..] {
                [array] => claims.entry(array).or_default().push((root.len(), *at, *name)),
                _ => return Err(ambiguous(name, arrays.iter().map(|&it| stored[it]))),
            }
        }
        let settle = |(array, claims): (usize, Vec<(usize, usize, &str)>)| match claims
            .into_iter()
            .min_set_by_key(|it| it.0)[..]
        {
            [(_, at, _)] => Ok((at, array)),
            ref several => Err(ambiguous(stored[array], several.iter().map(|it| it.2))),
        };
        claims.into_iter().sorted().map(settle).collect()
    }

    fn unknown(&self, name: &str) -> hloom::Error {
        match nearest(name, self.0.iter().map(|it| it.1)) {
            _ if self.is_empty() => invalid(format!(
                "no parameter is named {name}: the program has no names, only arg0, arg1 and so on"
            )),
            near => invalid(format!("no parameter is named {name}; the nearest are {near}")),
        }
    }

    /// What the program calls the parameters that are most like `name`.
    pub fn nearest(&self, name: &str) -> String {
        nearest(name, self.0.iter().map(|it| it.1))
    }
}

fn ambiguous<'a>(name: &str, matches: impl Iterator<Item = &'a str>) -> hloom::Error {
    invalid(format!(
        "{name} is ambiguous: it matches {}; say which is meant, as NAME=INPUT",
        some_of(matches)
    ))
}

/// The few of `names` that are most like `name`.
pub fn nearest<'a>(name: &str, names: impl Iterator<Item = &'a str>) -> String {
    let forms = |name: &str| [0, 1].map(|cut| path(name).into_iter().skip(cut).join("."));
    let unlikeness = |other: &&str| {
        let pairs =
            forms(name).into_iter().cartesian_product(forms(other)).filter(|it| !it.0.is_empty());
        pairs.map(|(a, b)| (1e6 * (1.0 - strsim::jaro_winkler(&a, &b))) as u32).min()
    };
    names.sorted_by_cached_key(unlikeness).take(3).join(", ")
}

/// A list that stays short for a file of weights.
pub fn some_of<'a>(mut names: impl Iterator<Item = &'a str>) -> String {
    let first = Vec::from_iter(names.by_ref().take(8)).join(", ");
    match names.count() {
        _ if first.is_empty() => "no names".into(),
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
