//! Which reads are placed, and where.

use rayon::prelude::*;
use sdtw::Engine;
use sdtw::nanopore::simulate::random_letters;
use sdtw::nanopore::{Genome, MapOptions, Mapper, Model, Pore, Read, Reference};

use crate::common::GPU;
use crate::{genome, is_right, map, map_dna, placed, right, rows, simulate};

#[test]
fn reads_of_every_pore_are_aligned_from_end_to_end() {
    let genome = genome(&[&random_letters(3000, 1), &random_letters(2000, 2)]);
    for pore in Pore::ALL {
        let (reads, truth) = simulate(&genome, pore, 24, 500);
        map(&Engine::cpu(), &genome, pore, &reads, |calls| {
            assert_eq!(right(calls, &truth), 24, "{pore}");
            for (call, truth) in calls.iter().zip(&truth) {
                let (call, truth) = (call.place.as_ref().unwrap(), truth.place.as_ref().unwrap());
                let errors = [
                    call.bases.start.abs_diff(truth.bases.start),
                    call.bases.end.abs_diff(truth.bases.end),
                ];
                let bases_off =
                    call.samples.start.abs_diff(truth.samples.start) * 500 / truth.samples.len();
                assert!(errors[0].max(errors[1]) < 100 && bases_off < 200, "{pore}: {call:?}");
                assert!(call.quality >= 30, "{pore}: {call:?}");
            }
        });
    }
}

#[test]
fn the_evalue_bounds_the_share_of_foreign_reads() {
    let elsewhere = genome(&[&random_letters(200_000, 3)]);
    for (pore, bases) in [(Pore::R9, 300), (Pore::R10, 10_000), (Pore::Rna004, 40_000)] {
        let (reads, _) = simulate(&elsewhere, pore, 200, 900);
        map(&Engine::cpu(), &genome(&[&random_letters(bases, 4)]), pore, &reads, |calls| {
            let under = |limit| {
                calls.iter().filter(|call| call.evidence.is_some_and(|e| e.evalue < limit)).count()
            };
            assert_eq!(placed(calls), 0, "{pore}");
            // A tenth of the reads, and three standard deviations of that count.
            assert!(under(0.1) <= 20 + 13, "{pore}: {}", under(0.1));
            assert!(under(10.0) >= 50, "{pore}: the null model is too timid: {}", under(10.0));
        });
    }
}

#[test]
fn shared_microsatellites_do_not_place_foreign_reads() {
    let with_repeats = |seed: u64| {
        let units = ["CA", "GAA", "TTAGGG", "GATA"].into_iter().zip(seed..);
        let parts = units.map(|(unit, seed)| {
            [random_letters(400, seed), unit.repeat(150 / unit.len()).into_bytes()].concat()
        });
        genome(&[&parts.collect::<Vec<_>>().concat()])
    };
    let (own, other) = (with_repeats(10), with_repeats(20));
    assert_eq!(map_dna(&own, &simulate(&other, Pore::R9, 40, 1000).0, placed), 0);
    let (reads, truth) = simulate(&own, Pore::R9, 40, 1000);
    assert_eq!(map_dna(&own, &reads, |calls| right(calls, &truth)), 40);
}

#[test]
fn constant_and_tiny_reads_are_unmapped_and_the_rest_go_on() {
    let genome = genome(&[&random_letters(3000, 1)]);
    for pore in [Pore::R9, Pore::Rna002] {
        let (mut reads, truth) = simulate(&genome, pore, 6, 500);
        reads[0].samples.fill(500);
        reads[1].samples.truncate(50);
        reads[2].samples.truncate(150);
        reads[3].samples.clear();
        reads[4].samples.fill(i16::MIN);
        map(&Engine::cpu(), &genome, pore, &reads, |calls| {
            assert_eq!(calls[1].to_string(), "sim-7-1\t50\t0\t0\t*\t*\t0\t0\t0\t0\t0\t0");
            assert_eq!((calls.len(), placed(calls)), (6, 1));
            assert!(is_right(&calls[5], &truth[5]));
        });
    }
}

#[test]
fn the_same_contig_twice_gives_mapping_quality_zero() {
    let letters = random_letters(2000, 1);
    let twice = genome(&[&letters, &letters]);
    map_dna(&twice, &simulate(&twice, Pore::R9, 8, 600).0, |calls| {
        assert!(calls.iter().all(|call| call.place.as_ref().unwrap().quality == 0));
    });
}

#[test]
fn a_read_that_leaves_a_repeat_is_placed_by_the_rest() {
    let [repeat, first, second] =
        [(1500, 1), (500, 2), (500, 3)].map(|(n, s)| random_letters(n, s));
    let isoforms = genome(&[&[first, repeat.clone()].concat(), &[second, repeat].concat()]);
    for pore in [Pore::R9, Pore::Rna004] {
        let (reads, truth) = simulate(&isoforms, pore, 12, 2000);
        map(&Engine::cpu(), &isoforms, pore, &reads, |calls| {
            assert_eq!(right(calls, &truth), 12, "{pore}");
            assert!(calls.iter().all(|call| call.place.as_ref().unwrap().quality >= 30));
        });
    }
}

#[test]
fn no_match_spans_two_contigs_or_a_run_of_n() {
    let letters = random_letters(600, 1);
    let (reads, _) = simulate(&genome(&[&letters]), Pore::R9, 16, 600);
    map_dna(&genome(&letters.chunks(150).collect::<Vec<_>>()), &reads, |calls| {
        assert!(placed(calls) >= 12);
        assert!(calls.iter().flat_map(|call| &call.place).all(|place| place.bases.end <= 150));
    });
    let mut gapped = letters.clone();
    gapped[280..320].fill(b'N');
    map_dna(&genome(&[&gapped]), &reads, |calls| {
        assert_eq!(placed(calls), 16);
        for place in calls.iter().flat_map(|call| &call.place) {
            assert!(place.bases.end <= 280 || place.bases.start >= 320, "{place:?}");
        }
    });
}

#[test]
fn spikes_change_nothing_but_the_sample_numbers() {
    let genome = genome(&[&random_letters(3000, 1)]);
    let (reads, _) = simulate(&genome, Pore::R9, 8, 500);
    let mut spiked = reads.clone();
    for read in &mut spiked {
        let chunks = read.samples.chunks(100).zip([3000, -200].into_iter().cycle());
        read.samples = chunks.flat_map(|(chunk, spike)| [&[spike], chunk].concat()).collect();
    }
    map_dna(&genome, &reads, |clean| {
        map_dna(&genome, &spiked, |calls| {
            for (call, clean) in calls.iter().zip(clean) {
                let mut place = clean.place.clone().unwrap();
                let shifted = |sample: usize| sample + sample / 100 + 1;
                place.samples = shifted(place.samples.start)..shifted(place.samples.end - 1) + 1;
                assert_eq!((&call.place, call.evidence), (&Some(place), clean.evidence));
            }
        })
    });
}

#[test]
fn a_read_is_found_behind_a_long_stretch_from_elsewhere() {
    let (own, other) = (genome(&[&random_letters(3000, 1)]), genome(&[&random_letters(3000, 2)]));
    let (mut reads, truth) = simulate(&own, Pore::R9, 8, 700);
    for (read, before) in reads.iter_mut().zip(simulate(&other, Pore::R9, 8, 2000).0) {
        read.samples.splice(..0, before.samples);
    }
    assert_eq!(map_dna(&own, &reads, |calls| right(calls, &truth)), 8);
}

/// A small genome, with reads from it and one from elsewhere.
fn mixed_reads() -> (Genome, Vec<Read>) {
    let own = genome(&[&random_letters(700, 1)]);
    let mut reads = simulate(&own, Pore::R9, 3, 300).0;
    reads.extend(simulate(&genome(&[&random_letters(700, 2)]), Pore::R9, 1, 200).0);
    (own, reads)
}

#[test]
fn a_row_does_not_depend_on_the_other_reads() {
    let (genome, reads) = mixed_reads();
    let alone: Vec<String> =
        reads.chunks(1).flat_map(|read| map_dna(&genome, read, rows)).collect();
    assert_eq!(map_dna(&genome, &reads, rows), alone);
}

#[test]
fn one_mapper_serves_the_tasks_of_a_parallel_iterator() {
    let genome = genome(&[&random_letters(30_000, 1)]);
    let (reads, _) = simulate(&genome, Pore::R9, 192, 300);
    let reference = Reference::new(genome.clone(), &Model::built_in(Pore::R9), Pore::R9).unwrap();
    let mapper = Mapper::new(&Engine::cpu(), &reference, MapOptions::new(Pore::R9)).unwrap();
    let map = |reads: &[Read]| rows(&mapper.map(reads.to_vec()).unwrap());
    let pool = rayon::ThreadPoolBuilder::new().num_threads(8).build().unwrap();
    let nested: Vec<_> = pool.install(|| reads.par_chunks(3).flat_map(map).collect());
    assert_eq!(nested, map(&reads));
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_gives_the_rows_of_the_cpu() {
    let (genome, reads) = mixed_reads();
    assert_eq!(map(&GPU, &genome, Pore::R9, &reads, rows), map_dna(&genome, &reads, rows));
}
