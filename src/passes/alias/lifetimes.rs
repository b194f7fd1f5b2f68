//! When each value must be kept, on a clock that ticks once through the text of the program.
//!
//! A value that a loop captures lives through the whole loop. One that only the second branch of a
//! `case` reads does not live during the first.

use smallvec::SmallVec;

/// A value, or a copy of one.
pub type Node = usize;
/// A block. The entry's is 0, and a block comes after those around it.
pub type Scope = usize;
pub type Tick = usize;

/// The ticks `start..end`, during which some storage must hold the same bytes.
#[derive(Clone)]
pub struct Span {
    pub start: Tick,
    pub end: Tick,
    /// The node that first had these bytes; its copies share them.
    pub contents: Node,
    /// The results that the op of the last tick can write here while it still reads.
    pub heirs: SmallVec<[Node; 2]>,
}

struct ScopeInfo {
    parent: Scope,
    start: Tick,
    /// Until when a value that is read in here must live in the parent: the end of the loop, or
    /// the choice of the branch.
    needed_until: Tick,
    is_loop: bool,
    loop_depth: usize,
}

struct Birth {
    scope: Scope,
    tick: Tick,
    contents: Node,
}

struct Read {
    node: Node,
    scope: Scope,
    tick: Tick,
    heirs: SmallVec<[Node; 2]>,
}

/// Records the births and reads of nodes in program order.
pub struct Lifetimes {
    now: Tick,
    scope: Scope,
    scopes: Vec<ScopeInfo>,
    births: Vec<Birth>,
    reads: Vec<Read>,
}

impl Lifetimes {
    pub fn new() -> Self {
        let entry =
            ScopeInfo { parent: 0, start: 0, needed_until: 0, is_loop: false, loop_depth: 0 };
        Self { now: 0, scope: 0, scopes: vec![entry], births: Vec::new(), reads: Vec::new() }
    }

    pub fn tick(&mut self) -> Tick {
        self.now += 1;
        self.now
    }

    /// A node that is written now, with the contents of `original` if there is one.
    pub fn write(&mut self, original: Option<Node>) -> Node {
        let node = self.births.len();
        let contents = original.map_or(node, |original| self.births[original].contents);
        self.births.push(Birth { scope: self.scope, tick: self.now, contents });
        node
    }

    pub fn read(&mut self, node: Node, heirs: impl IntoIterator<Item = Node>) {
        let heirs = heirs.into_iter().collect();
        self.reads.push(Read { node, scope: self.scope, tick: self.now, heirs });
    }

    /// Enters a branch that was chosen at the given tick.
    pub fn enter_branch(&mut self, chosen: Tick) -> Scope {
        self.enter(chosen, false)
    }

    /// Enters a region of a loop, which [`Lifetimes::end_loop`] must be told of.
    pub fn enter_loop(&mut self) -> Scope {
        self.enter(Tick::MAX, true)
    }

    fn enter(&mut self, needed_until: Tick, is_loop: bool) -> Scope {
        let (parent, start) = (self.scope, self.tick());
        let loop_depth = self.loop_depth(parent) + usize::from(is_loop);
        self.scope = self.scopes.len();
        self.scopes.push(ScopeInfo { parent, start, needed_until, is_loop, loop_depth });
        self.scope
    }

    pub fn leave(&mut self) {
        self.scope = self.parent(self.scope);
    }

    pub fn end_loop(&mut self, regions: [Scope; 2]) {
        for scope in regions {
            self.scopes[scope].needed_until = self.now;
        }
    }

    pub fn parent(&self, scope: Scope) -> Scope {
        self.scopes[scope].parent
    }

    pub fn loop_depth(&self, scope: Scope) -> usize {
        self.scopes[scope].loop_depth
    }

    pub fn scope_of(&self, node: Node) -> Scope {
        self.births[node].scope
    }

    /// The innermost scope that is or holds both.
    pub fn common_scope(&self, mut a: Scope, mut b: Scope) -> Scope {
        while a != b {
            (a, b) = (a.min(b), self.parent(a.max(b)));
        }
        a
    }

    /// Spans that cover the life of each node. Those of one node may overlap.
    pub fn spans(&self) -> Vec<(Node, Span)> {
        let mut spans = Vec::new();
        let mut add = |node: Node, start, last: Tick, heirs| {
            let contents = self.births[node].contents;
            spans.push((node, Span { start, end: last + 1, contents, heirs }));
        };
        for (node, birth) in self.births.iter().enumerate() {
            add(node, birth.tick, birth.tick, SmallVec::new());
        }
        for read in &self.reads {
            let birth = &self.births[read.node];
            let (mut scope, mut last, mut heirs) = (read.scope, read.tick, read.heirs.clone());
            while scope != birth.scope {
                let (info, heirs) = (&self.scopes[scope], std::mem::take(&mut heirs));
                if !info.is_loop {
                    add(read.node, info.start, last, heirs);
                }
                (scope, last) = (info.parent, info.needed_until);
            }
            add(read.node, birth.tick, last, heirs);
        }
        spans
    }

    /// A span that keeps everything but copies of `node` out of its storage, for ever.
    pub fn eternity(&self, node: Node) -> Span {
        Span {
            start: 0,
            end: Tick::MAX,
            contents: self.births[node].contents,
            heirs: SmallVec::new(),
        }
    }
}
