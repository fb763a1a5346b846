//! Large arrays, refused at once when they cannot be held.
//!
//! Linux grants more memory than it has and kills the process that uses it, so asking is not enough.

use std::{fs, path::Path};

use bytemuck::Pod;

use crate::{Error, Result};

/// Smaller arrays are not worth reading the limits for.
const LARGE_BYTES: u128 = 8 << 20;

/// `count` zeros, or an error that says how much memory they need and how much there is.
pub fn zeros<T: Pod>(count: u128) -> Result<Vec<T>> {
    let bytes = count.saturating_mul(size_of::<T>() as u128);
    ensure_available(bytes)?;
    let values = usize::try_from(count).ok().and_then(|count| bytemuck::try_zeroed_vec(count).ok());
    let mut values = values.ok_or_else(|| refusal(bytes, "which the system refuses"))?;
    ask_for_huge_pages(&mut values);
    Ok(values)
}

/// Fails if the machine, or a control group around this process, has fewer than `bytes` left.
pub fn ensure_available(bytes: u128) -> Result<()> {
    if bytes >= LARGE_BYTES
        && let Some(free) = available(Path::new("/")).filter(|&free| bytes > free.into())
    {
        return Err(refusal(bytes, &format!("and {} is available", size(free.into()))));
    }
    Ok(())
}

fn refusal(bytes: u128, reason: &str) -> Error {
    Error::Input(format!("it needs {} of memory, {reason}", size(bytes)))
}

fn size(bytes: u128) -> String {
    match bytes {
        ..1_000_000_000 => format!("{:.0} MB", bytes as f64 / 1e6),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}

/// Speeds up filling all the room of a large array: first touching small pages takes longer than
/// the kernels that fill them.
pub fn ask_for_huge_pages<T>(values: &mut Vec<T>) {
    let (start, bytes) = (values.as_mut_ptr().cast::<u8>(), values.capacity() * size_of::<T>());
    if bytes as u128 >= LARGE_BYTES {
        #[cfg(target_os = "linux")]
        // SAFETY: these pages hold `values`, and the advice changes no content. It covers the
        // first and last page too, as a mapping that is split cannot grow without a copy.
        unsafe {
            let before = start.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            libc::madvise(start.wrapping_sub(before).cast(), before + bytes, libc::MADV_HUGEPAGE);
        }
    }
}

/// The bytes that the machine and each control group around this process have left.
fn available(root: &Path) -> Option<u64> {
    let read = |path: &Path| fs::read_to_string(path).unwrap_or_default();
    let machine = field(&read(&root.join("proc/meminfo")), "MemAvailable:").map(|kib| kib * 1024);
    let mut left = Vec::from_iter(machine);
    for line in read(&root.join("proc/self/cgroup")).lines() {
        let Some((controllers, group)) = line.split_once(':')?.1.split_once(":/") else { continue };
        // Cached files are given up on demand, so only anonymous memory counts as used.
        let (mount, limit, used) = match controllers {
            "" => ("sys/fs/cgroup", "memory.max", "anon"),
            "memory" => ("sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"),
            _ => continue,
        };
        left.extend(Path::new(group).ancestors().filter_map(|group| {
            let folder = root.join(mount).join(group);
            let limit: u64 = read(&folder.join(limit)).trim().parse().ok()?;
            Some(limit.saturating_sub(field(&read(&folder.join("memory.stat")), used).unwrap_or(0)))
        }));
    }
    left.into_iter().min()
}

/// The number that follows `name` on a line of `table`.
fn field(table: &str, name: &str) -> Option<u64> {
    table.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        (words.next()? == name).then(|| words.next()?.parse().ok())?
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn available_with(files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        let meminfo = ("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    1000 kB\n");
        for (path, text) in files.iter().chain([&meminfo]) {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        available(root.path())
    }

    #[test]
    fn without_a_control_group_the_machine_decides() {
        assert_eq!(available_with(&[]), Some(1_024_000));
    }

    #[test]
    fn a_limit_on_an_outer_group_counts() {
        let files = [
            ("proc/self/cgroup", "0::/job/step\n"),
            ("sys/fs/cgroup/job/step/memory.max", "max\n"),
            ("sys/fs/cgroup/job/memory.max", "5000\n"),
            ("sys/fs/cgroup/job/memory.stat", "anon_thp 7\nanon 2000\nfile 2900\n"),
        ];
        assert_eq!(available_with(&files), Some(3000));
    }

    #[test]
    fn a_container_sees_its_version_1_group_as_the_root() {
        let files = [
            ("proc/self/cgroup", "5:cpu:/box\n4:memory:/box\n0::/\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n"),
            ("sys/fs/cgroup/memory/memory.stat", "rss 1\ntotal_rss 1000\n"),
        ];
        assert_eq!(available_with(&files), Some(4000));
    }
}
