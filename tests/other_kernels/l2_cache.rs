use sdtw::internals::{gpu, scalar};
use sdtw::kernels::l2_cache::{Sizes, measure};
use sdtw::timing::Runs;

use crate::common::GPU;
use crate::on_cpu;

#[test]
fn the_closed_form_is_what_sweeping_leaves() {
    let (length, hot) = (100, 12);
    let mut buffer: Vec<f32> = (0..length).map(|index| scalar::value(index, hot, 0)).collect();
    for sweeps in 1..4 {
        let (hot_part, streaming) = buffer.split_at_mut(hot);
        streaming.iter_mut().zip(hot_part.iter().cycle()).for_each(|(value, hot)| *value += hot);
        assert!((0..length).all(|index| buffer[index] == scalar::value(index, hot, sweeps)));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_times_each_size_and_restores_the_set_aside() {
    let gpu = gpu(&GPU).unwrap();
    let has_window = gpu.info().max_persisting_l2 > 0;
    let earlier = has_window.then(|| gpu.set_persisting_l2(0).unwrap());
    let rows = measure(&GPU, Sizes::new(3, &[1, 2]).unwrap(), Runs::Exactly(2)).unwrap();
    assert_eq!(rows.len(), 2);
    for row in rows {
        assert_eq!((row.persisting.is_some(), row.set_aside > 0), (has_window, has_window));
    }
    if let Some(earlier) = earlier {
        assert_eq!(gpu.set_persisting_l2(earlier).unwrap(), 0);
    }
}

#[test]
fn the_command_needs_a_gpu_and_sizes_that_make_sense() {
    on_cpu(".", "l2-cache").fails(1, &["needs a GPU"]);
    on_cpu(".", "l2-cache --hot-mib 10,0").fails(2, &["at least 1 MiB"]);
    on_cpu(".", "l2-cache --buffer-mib 60").fails(2, &["smaller than the buffer"]);
    on_cpu(".", "l2-cache --buffer-mib 99999999").fails(2, &["from 2 to 32768"]);
}
