//! Places raw nanopore reads on a genome, and says which are not from it.
//!
//! ```text
//! FASTA ─ genome ─ model ─┬─ reference ─┐
//!                         └─ decoy ─────┼─ sDTW ─ null ─ attempts ─ PAF row
//! SLOW5, BLOW5, POD5 ─ events ─ query ──┘
//! ```

mod attempts;
pub mod eval;
mod events;
mod genome;
mod levels;
mod mapper;
mod model;
mod null;
mod options;
mod paf;
mod pore;
mod query;
mod read;
#[cfg(feature = "reads")]
mod reads;
mod reference;
mod repeats;
mod seeker;
pub mod simulate;
mod text;

pub use events::EventOptions;
pub use genome::{Contig, Genome};
pub use mapper::Mapper;
pub use model::Model;
pub use options::MapOptions;
pub use paf::{Call, Evidence, Place, Strand};
pub use pore::Pore;
pub use read::Read;
#[cfg(feature = "reads")]
pub use reads::{Chemistry, ReadFiles};
pub use reference::Reference;
