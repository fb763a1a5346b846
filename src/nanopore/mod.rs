//! Places raw nanopore reads on a genome, and says which are not from it.
//!
//! ```text
//! FASTA ─ genome ─ model ─┬─ reference ─┐
//!                         └─ decoy ─────┼─ sDTW ─ extension ─ findings ─ PAF rows
//! read ─ trace ─ attempts ─ queries ────┘
//! ```
//!
//! | Word | Meaning |
//! |---|---|
//! | event | A stretch of a read in which the current holds steady |
//! | level | The current that the genome predicts for one k-mer, or for a few like ones |
//! | query | A run of about 100 events, which is searched in the whole reference |
//! | alignment | A query's match, extended for as long as read and reference agree |
//! | chain | Alignments that continue one another: one row of PAF |

mod attempts;
mod chains;
pub mod eval;
mod events;
mod extension;
mod findings;
mod genome;
mod levels;
mod live;
mod mapper;
mod model;
mod moves;
mod null;
mod options;
mod paf;
mod pore;
mod read;
#[cfg(feature = "reads")]
mod reads;
mod reference;
mod repeats;
mod replay;
mod seeker;
mod shared_repeats;
pub mod simulate;
mod text;
mod trace;
mod track;

pub use events::EventOptions;
pub use genome::{Contig, Genome};
pub use live::Decision;
pub use mapper::Mapper;
pub use model::Model;
pub use options::MapOptions;
pub use paf::{Call, Evidence, Move, Place, Strand};
pub use pore::Pore;
pub use read::Read;
#[cfg(feature = "reads")]
pub use reads::{Chemistry, ReadFiles};
pub use reference::Reference;
pub use replay::{FlowCell, Outcome};
