//! Decisions on reads that are still in the pore.

use sdtw::Engine;
use sdtw::nanopore::simulate::random_letters;
use sdtw::nanopore::{Decision, Genome, MapOptions, Mapper, Pore, Read};

use crate::common::GPU;
use crate::{genome, is_right, mapper, simulate};

fn target(engine: &Engine) -> (Genome, Mapper<'static>) {
    let genome = genome(&[&random_letters(20_000, 1)]);
    let mapper = mapper(engine, &genome, Pore::R9, MapOptions::new(Pore::R9));
    (genome, mapper)
}

fn first(samples: usize, reads: &[Read]) -> Vec<Read> {
    reads
        .iter()
        .map(|read| Read { samples: read.samples[..samples].to_vec(), ..read.clone() })
        .collect()
}

#[test]
fn reads_wait_until_they_are_placed_or_foreign() {
    let (own, mapper) = target(&Engine::cpu());
    let (reads, truth) = simulate(&own, Pore::R9, 40, 1000);
    let (foreign, _) = simulate(&genome(&[&random_letters(20_000, 2)]), Pore::R9, 40, 1000);
    let count =
        |reads, wanted| mapper.decide(reads).unwrap().iter().filter(|it| it.0 == wanted).count();
    assert_eq!(count(first(400, &reads), Decision::Wait), 40);
    assert_eq!(count(first(1600, &foreign), Decision::Wait), 40);
    assert_eq!(count(first(6400, &foreign), Decision::Foreign), 40);
    for ((decision, call), truth) in mapper.decide(first(4800, &reads)).unwrap().iter().zip(&truth)
    {
        assert!(*decision == Decision::Placed && is_right(call, truth), "{call}");
    }
}

#[test]
fn no_chunk_stops_the_others() {
    let (own, mapper) = target(&Engine::cpu());
    let (whole, truth) = simulate(&own, Pore::R9, 7, 1000);
    let mut reads = first(4800, &whole);
    reads[0].samples.clear();
    reads[1].samples.fill(500);
    (reads[2].scale, reads[2].samples) = (0.0, vec![i16::MIN; 9000]);
    reads[3].samples.splice(..0, vec![500; 20_000_000]);
    (reads[4].offset, reads[4].scale) = (f32::NAN, f32::NAN);
    (reads[5].id, reads[5].sampling_rate) = (String::new(), 0.0);
    let answers = mapper.decide(reads).unwrap();
    assert!(answers[..3].iter().all(|(decision, _)| *decision == Decision::Wait));
    assert!(answers.iter().zip(&truth).skip(3).all(|((_, call), truth)| is_right(call, truth)));
    assert!(answers[3].1.place.as_ref().unwrap().samples.start >= 20_000_000);
    assert_eq!(mapper.decide(Vec::new()).unwrap(), []);
}

#[test]
#[ignore = "needs a GPU"]
fn the_gpu_decides_as_the_cpu_does() {
    let [(own, on_gpu), (_, on_cpu)] = [&*GPU, &Engine::cpu()].map(target);
    let reads = first(3200, &simulate(&own, Pore::R9, 2, 500).0);
    assert_eq!(on_gpu.decide(reads.clone()).unwrap(), on_cpu.decide(reads).unwrap());
}
