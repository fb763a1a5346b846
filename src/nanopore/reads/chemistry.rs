//! Tells the pore from what a file's header says of its run.

use std::fmt;

use crate::nanopore::Pore;

/// What a header says of one run, in lower case; empty where it says nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Chemistry {
    kit: String,
    flow_cell: String,
    experiment: String,
}

impl Chemistry {
    /// From the header's attributes.
    pub(super) fn new<'a>(attribute: impl Fn(&str) -> Option<&'a String>) -> Self {
        let value = |name| {
            let value = attribute(name).map(|value| value.trim().to_ascii_lowercase());
            value.filter(|value| value != ".").unwrap_or_default()
        };
        Self {
            kit: value("sequencing_kit"),
            flow_cell: value("flow_cell_product_code"),
            experiment: value("experiment_type"),
        }
    }

    /// Whether the run sequenced RNA directly.
    pub fn is_rna(&self) -> bool {
        self.experiment == "rna" || self.kit.contains("rna")
    }

    /// The pore, when the header settles it and a model of it is built in.
    pub fn pore(&self) -> Option<Pore> {
        let flow_cell_is = |codes: &[&str]| codes.iter().any(|code| self.flow_cell.contains(code));
        if self.kit.contains("rna004") || flow_cell_is(&["004ra"]) {
            Some(Pore::Rna004)
        } else if self.kit.contains("114") || flow_cell_is(&["114"]) {
            Some(Pore::R10)
        } else if self.kit.is_empty() || flow_cell_is(&["110", "111", "112"]) {
            // Those are R10.0 to R10.4, whose levels are not R10.4.1's.
            None
        } else if self.is_rna() {
            Some(Pore::Rna002)
        } else {
            Some(Pore::R9)
        }
    }
}

impl fmt::Display for Chemistry {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&*self.kit, &*self.flow_cell) {
            ("", _) => write!(out, "no sequencing kit"),
            (kit, "") => write!(out, "kit {kit:?}"),
            (kit, flow_cell) => write!(out, "kit {kit:?} on flow cell {flow_cell:?}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_name_their_pore() {
        for (kit, flow_cell, experiment, pore) in [
            ("SQK-LSK109", "FLO-MIN106", "genomic_dna", Some(Pore::R9)),
            ("sqk-rbk110-96", "FLO-PRO002", "genomic_dna", Some(Pore::R9)),
            ("sqk-nbd114-24", ".", ".", Some(Pore::R10)),
            (".", "FLO-PRO114M", ".", Some(Pore::R10)),
            ("sqk-rna002", "FLO-MIN106", "rna", Some(Pore::Rna002)),
            ("sqk-rna004", "FLO-PRO004RA", ".", Some(Pore::Rna004)),
            ("sqk-lsk112", "FLO-MIN112", "genomic_dna", None),
            (".", ".", "rna", None),
        ] {
            let [kit, flow_cell, experiment] = [kit, flow_cell, experiment].map(str::to_owned);
            let chemistry = Chemistry::new(|name| match name {
                "sequencing_kit" => Some(&kit),
                "flow_cell_product_code" => Some(&flow_cell),
                _ => Some(&experiment),
            });
            assert_eq!(chemistry.pore(), pore, "{chemistry}");
        }
    }
}
