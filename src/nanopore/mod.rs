//! Places raw nanopore reads on a genome.
