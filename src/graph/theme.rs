//! What a cut is the whole of. Its title and its id come from that.

use super::Graph;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Theme {
    /// The class or the function of this unit.
    Object(usize, Kin),
    /// This method.
    Member(usize),
    /// The module of this unit.
    File(usize),
    Folder(String),
    /// What a group of tests in `file` is about.
    Tests {
        file: String,
        name: String,
    },
    Project,
}

/// What comes with an object, besides the code beneath it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kin {
    None,
    Subclasses,
    Relatives,
}

impl Theme {
    /// The name as the code spells it.
    pub fn name(&self, graph: &Graph) -> String {
        match self {
            Self::Object(unit, _) => graph.units[*unit].owner.clone(),
            Self::Member(unit) => graph.units[*unit].full_name(),
            Self::File(unit) => graph.units[*unit].module.clone(),
            Self::Folder(path) => path.rsplit('/').next().unwrap_or(path).to_owned(),
            Self::Tests { name, .. } => name.clone(),
            Self::Project => String::new(),
        }
    }
}
