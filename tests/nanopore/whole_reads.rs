//! Alignments of whole reads: their parts, their rivals, and the samples of each base.

use sdtw::Engine;
use sdtw::nanopore::simulate::{Simulator, random_letters};
use sdtw::nanopore::{Call, MapOptions, Move, Place, Pore, Read, Strand};

use crate::{genome, map, map_dna, mapper, placed, right, simulate};

/// `count` reads of the whole of `molecule`.
fn reads_of(molecule: &[&[u8]], pore: Pore, count: usize) -> Vec<Read> {
    let letters = molecule.concat();
    simulate(&genome(&[&letters]), pore, count, letters.len()).0
}

/// The bases of the call's places, to the nearest 500, in order.
fn spans(call: &Call) -> Vec<(usize, usize)> {
    let round = |base: usize| (base + 250) / 500 * 500;
    let mut spans: Vec<_> =
        call.places().map(|it| (round(it.bases.start), round(it.bases.end))).collect();
    spans.sort_unstable();
    spans
}

#[test]
fn a_read_from_two_places_or_round_a_circle_has_a_row_for_each() {
    let letters = random_letters(20_000, 1);
    for (first, second) in [(12_000..15_000, 3000..4000), (18_500..20_000, 0..500)] {
        let reads = reads_of(&[&letters[first.clone()], &letters[second.clone()]], Pore::R9, 6);
        map_dna(&genome(&[&letters]), &reads, |calls| {
            for call in calls {
                assert_eq!(spans(call), [(second.start, second.end), (first.start, first.end)]);
                assert!(call.place.as_ref().unwrap().bases.len() > 1200, "{call}");
                assert_eq!(call.to_string().matches("tp:A:P").count(), 2);
            }
        });
    }
}

#[test]
fn a_shared_repeat_does_not_place_a_long_read_but_the_end_of_a_contig_does() {
    let [own, before, after] = [1, 2, 3].map(|seed| random_letters(6000, seed));
    let target = genome(&[&own]);
    let count = |molecule: &[&[u8]]| map_dna(&target, &reads_of(molecule, Pore::R9, 8), placed);
    assert_eq!(count(&[&before[..3000], &own[3000..4300], &after[..3000]]), 0);
    assert_eq!(count(&[&before[..2000], &own[3000..3300]]), 0);
    assert_eq!(count(&[&own[5300..], &after[..3000]]), 8);
}

/// The base in the pore at each sample of `place`, counted as the strand passes.
fn base_at_each_sample(
    place: &Place,
    is_backward: bool,
    sample_count: usize,
) -> Vec<Option<isize>> {
    let mut bases = vec![None; place.samples.start];
    let first = if is_backward { -(place.bases.end as isize) } else { place.bases.start as isize };
    let mut base = first;
    for step in &place.moves {
        match *step {
            Move::Base(samples) => {
                bases.extend(vec![Some(base); samples]);
                base += 1;
            }
            Move::SkipBases(count) => base += count as isize,
            Move::SkipSamples(samples) => bases.extend(vec![None; samples]),
        }
    }
    assert_eq!((bases.len(), base - first), (place.samples.end, place.bases.len() as isize));
    bases.resize(sample_count, None);
    bases
}

#[test]
fn nine_in_ten_bases_are_within_one_base_of_their_samples() {
    let genome = genome(&[&random_letters(5000, 1)]);
    for pore in Pore::ALL {
        let simulator = Simulator::new(&genome, pore, 1).unwrap().with_moves();
        let (reads, truth): (Vec<_>, Vec<_>) =
            (0..8).map(|number| simulator.read(number, 1500)).unzip();
        let mapper = mapper(
            &Engine::cpu(),
            &genome,
            pore,
            MapOptions { align: true, ..MapOptions::new(pore) },
        );
        let (mut near, mut all) = (0, 0);
        for (call, truth) in mapper.map(reads).unwrap().iter().zip(&truth) {
            let [found, truth] = [call, truth].map(|call| {
                let place = call.place.as_ref().unwrap();
                base_at_each_sample(
                    place,
                    pore.is_rna() || place.strand == Strand::Reverse,
                    call.sample_count,
                )
            });
            // Each true base is judged at its middle sample.
            let samples: Vec<_> = truth.into_iter().zip(found).collect();
            for run in samples.chunk_by(|a, b| a.0 == b.0) {
                let (Some(truth), found) = run[run.len() / 2] else { continue };
                near += usize::from(found.is_some_and(|found| found.abs_diff(truth) <= 1));
                all += 1;
            }
        }
        assert!(10 * near >= 9 * all, "{pore}: {near} of {all}");
    }
}

#[test]
fn an_insertion_or_a_deletion_leaves_one_row_whose_moves_add_up() {
    let (letters, other) = (random_letters(9000, 1), random_letters(800, 2));
    let options = MapOptions { align: true, ..MapOptions::new(Pore::R9) };
    let mapper = mapper(&Engine::cpu(), &genome(&[&letters]), Pore::R9, options);
    for (inserted, deleted) in [(800, 0), (0, 200), (500, 500)] {
        let molecule = [&letters[1000..4000], &other[..inserted], &letters[4000 + deleted..7000]];
        for call in mapper.map(reads_of(&molecule, Pore::R9, 6)).unwrap() {
            assert_eq!(spans(&call), [(1000, 7000)], "{inserted} {deleted}");
            base_at_each_sample(call.place.as_ref().unwrap(), false, call.sample_count);
        }
    }
}

#[test]
fn a_few_bases_tell_many_strains_apart_and_the_rivals_are_named() {
    let strain = |number: usize| {
        let mut letters = random_letters(3000, 1);
        for at in (200 + 50 * number..3000).step_by(500) {
            letters[at] = if letters[at] == b'T' { b'G' } else { b'T' };
        }
        letters
    };
    let strains: Vec<Vec<u8>> = (0..6).map(strain).collect();
    let genome = genome(&strains.iter().map(Vec::as_slice).collect::<Vec<_>>());
    let (reads, truth) = simulate(&genome, Pore::R9, 18, 2500);
    let options = MapOptions { secondary: 4, ..MapOptions::new(Pore::R9) };
    let mapper = mapper(&Engine::cpu(), &genome, Pore::R9, options);
    let calls = mapper.map(reads).unwrap();
    assert_eq!(right(&calls, &truth), 18);
    for call in &calls {
        let place = call.place.as_ref().unwrap();
        assert!(place.quality >= 10 && call.supplementary.is_empty(), "{call}");
        assert!(call.secondary.iter().all(|rival| rival.contig != place.contig));
        assert_eq!(call.to_string().matches("tp:A:S").count(), 4);
    }
}

#[test]
fn antisense_rna_is_placed_on_the_reverse_strand() {
    let letters = random_letters(3000, 1);
    let complement = |letter: &u8| b"TGCA"[b"ACGT".iter().position(|it| it == letter).unwrap()];
    let gene: Vec<u8> = letters[1000..2000].iter().rev().map(complement).collect();
    map(
        &Engine::cpu(),
        &genome(&[&letters]),
        Pore::Rna004,
        &reads_of(&[&gene], Pore::Rna004, 4),
        |calls| {
            for call in calls {
                assert_eq!(
                    (spans(call), call.place.as_ref().unwrap().strand),
                    (vec![(1000, 2000)], Strand::Reverse)
                );
            }
        },
    );
}

#[test]
fn spliced_rna_is_placed_on_its_gene() {
    let letters = random_letters(20_000, 1);
    let exons: Vec<&[u8]> = (1..9).map(|exon| &letters[2000 * exon..][..180]).collect();
    let reads = reads_of(&exons, Pore::Rna004, 8);
    assert_eq!(map(&Engine::cpu(), &genome(&[&letters]), Pore::Rna004, &reads, placed), 8);
}

#[test]
fn a_read_of_two_million_samples_is_one_row() {
    let letters = random_letters(240_000, 1);
    map_dna(&genome(&[&letters]), &reads_of(&[&letters], Pore::R9, 1), |calls| {
        assert!(calls[0].sample_count > 1_800_000);
        assert_eq!(spans(&calls[0]), [(0, 240_000)]);
    });
}
