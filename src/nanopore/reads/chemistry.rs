//! Tells the pore from what a file's header says of its run.

use std::fmt;

use crate::nanopore::Pore;

const R9_FLOW_CELLS: [&str; 4] = ["min106", "flg001", "pro001", "pro002"];
/// Kit 112 ran on two kinds of pore, and one that is not listed may be newer than this program.
const R9_KIT_NUMBERS: [&str; 12] =
    ["001", "002", "003", "004", "024", "096", "108", "109", "110", "111", "201", "204"];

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
        self.experiment == "rna" || self.kit.contains("rna") || self.kit.contains("drb")
    }

    /// The pore, when the header settles it and a model of it is built in.
    pub fn pore(&self) -> Option<Pore> {
        let flow_cell_is = |codes: &[&str]| codes.iter().any(|code| self.flow_cell.contains(code));
        let mut numbers = self.kit.split(|letter: char| !letter.is_ascii_digit());
        let kit_number = numbers.find(|digits| digits.len() == 3).unwrap_or_default();
        if self.is_rna() && kit_number == "004" || flow_cell_is(&["004ra"]) {
            Some(Pore::Rna004)
        } else if kit_number == "114" || flow_cell_is(&["114"]) {
            Some(Pore::R10)
        } else if self.kit.is_empty() || flow_cell_is(&["110", "111", "112"]) {
            // Those are R10.0 to R10.4, whose levels are not R10.4.1's.
            None
        } else if flow_cell_is(&R9_FLOW_CELLS) || R9_KIT_NUMBERS.contains(&kit_number) {
            Some(if self.is_rna() { Pore::Rna002 } else { Pore::R9 })
        } else {
            None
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
            ("SQK-DRB004-24", ".", ".", Some(Pore::Rna004)),
            ("sqk-rad004", ".", ".", Some(Pore::R9)),
            ("sqk-lsk112", "FLO-MIN106", ".", Some(Pore::R9)),
            ("SQK-LSK112", ".", ".", None),
            ("SQK-LSK115", ".", ".", None),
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
