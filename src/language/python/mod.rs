//! Python: what a project declares, how its code is read and cut, and how its tests are run and
//! watched.

pub mod baseline;
mod change;
pub mod code;
mod cutter;
pub mod declared;
pub mod describe;
mod edit;
pub mod environment;
pub mod extract;
mod folders;
mod graded;
pub mod guide;
pub mod helpers;
pub mod ids;
pub mod mask;
pub mod needs;
pub mod outline;
pub mod package;
pub mod parts;
pub mod probe;
pub mod project;
pub mod reads;
pub mod recipe_search;
mod references;
pub mod rename;
mod set_aside;
pub mod solved;
pub mod statements;
mod stopwatch;
mod sweep;
mod syntax;
pub mod test_suite;
pub mod trial;
pub mod units;
