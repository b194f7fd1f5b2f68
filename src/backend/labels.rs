//! What a program says of its arguments and results beside their types. The module keeps that while
//! passes rebuild its entry.

use crate::artifact::Label;
use crate::codegen::schedule::{parse, print};
use crate::ir::{Attr, Op, Value};
use crate::passes::Functions;
use crate::types::Result;

const LABELS: &str = "loom.labels";

pub fn store(module: Op) -> Result<()> {
    let function = Functions::of(module).entry()?;
    let side = |name: &str, values: Vec<Value>| {
        let stated = function.attribute(name).and_then(Attr::as_array).unwrap_or_default();
        let labels = values.into_iter().enumerate().flat_map(|(position, value)| {
            let text = |key| stated.get(position)?.get(key)?.as_str().map(String::from);
            let name =
                (name == "arg_attrs" && value.ty().is_tensor()).then(|| value.location().name());
            let label = Label {
                name: name.flatten(),
                memory_kind: text("mhlo.memory_kind"),
                layout: text("mhlo.layout_mode"),
            };
            vec![label; value.ty().leaves().len()]
        });
        Some(Vec::from_iter(labels))
            .filter(|all| all.iter().any(|it| *it != Label::default()))
            .unwrap_or_default()
    };
    let body = function.region(0);
    let labels = [side("arg_attrs", body.arguments()), side("res_attrs", body.yielded())];
    if labels.iter().any(|side| !side.is_empty()) {
        module.set_attribute(LABELS, Attr::string(module.context(), print(&labels)));
    }
    Ok(())
}

/// Those of the arguments, and those of the results.
pub fn read(module: Op) -> Result<[Vec<Label>; 2]> {
    let text = module.attribute(LABELS).and_then(|it| it.as_str().map(String::from));
    text.map_or(Ok(Default::default()), |text| parse("labels", &text))
}
