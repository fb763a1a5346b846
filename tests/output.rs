//! Output files appear whole or not at all, and never at the cost of an input. `-o` writes through
//! links, pipes and devices.
#![cfg(target_os = "linux")]

mod common;

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt, PermissionsExt, symlink};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::{thread, time::Duration};

use common::{Run, command, sdtw};
use tempfile::TempDir;

const MATRIX: &str = "2 2\n0 1\n1 0\n";

/// A folder with a short signal, a long one and an earlier result.
fn folder() -> TempDir {
    let dir = TempDir::new().unwrap();
    let long: String = (0..4000).map(|sample| format!(" {sample}.1")).collect();
    fs::write(dir.path().join("short.raw"), "2\n1 2").unwrap();
    fs::write(dir.path().join("long.raw"), format!("4000\n{long}")).unwrap();
    fs::write(dir.path().join("out.raw"), "earlier").unwrap();
    dir
}

fn matrix(dir: &TempDir, input: &str, output: &str) -> Command {
    let mut command = command(dir);
    command.args(["matrix", input, input, "--backend", "cpu", "--threads", "1", "-o", output]);
    command
}

fn text(dir: &TempDir, file: &str) -> String {
    fs::read_to_string(dir.path().join(file)).unwrap()
}

#[track_caller]
fn assert_untouched(dir: &TempDir) {
    assert_eq!(fs::read_dir(dir).unwrap().count(), 3, "a stray file");
    assert!(text(dir, "out.raw") == "earlier");
}

/// Makes `O_TMPFILE` fail in the child, as it does on NFS.
fn without_unnamed_files(command: &mut Command) -> &mut Command {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W};
    const THIRD_ARGUMENT: u32 = 32;
    let step = |code: u32, k, skip| libc::sock_filter { code: code as u16, jt: 0, jf: skip, k };
    let mut filter = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ, libc::SYS_openat as u32, 3),
        step(BPF_LD | BPF_W | BPF_ABS, THIRD_ARGUMENT, 0),
        step(BPF_JMP | BPF_JSET, (libc::O_TMPFILE & !libc::O_DIRECTORY) as u32, 1),
        step(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EOPNOTSUPP as u32, 0),
        step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    // SAFETY: the closure makes two system calls, and the filter outlives them.
    unsafe {
        command.pre_exec(move || {
            let program =
                libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
            let failed = libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0
                || libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program) != 0;
            if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
        })
    }
}

/// Starts `command` with `signal` not ignored, and sends that once it has begun to write.
fn signal_while_writing(command: &mut Command, dir: &TempDir, signal: i32) -> Child {
    // SAFETY: `signal` may be called between fork and exec.
    unsafe {
        command.pre_exec(move || {
            libc::signal(signal, libc::SIG_DFL);
            Ok(())
        })
    };
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    let folder = dir.path().canonicalize().unwrap();
    let is_draft = |open: io::Result<fs::DirEntry>| {
        let target = open.and_then(|open| fs::read_link(open.path())).unwrap_or_default();
        target.parent() == Some(&folder) && target.extension().is_none_or(|it| it != "raw")
    };
    while !fs::read_dir(format!("/proc/{}/fd", child.id())).unwrap().any(is_draft) {
        assert_eq!(child.try_wait().unwrap(), None, "it ended before the signal");
        thread::sleep(Duration::from_millis(1));
    }
    send(&child, signal);
    child
}

fn send(child: &Child, signal: i32) {
    // SAFETY: the child has not been waited for, so the ID is still its own.
    unsafe { libc::kill(child.id() as i32, signal) };
}

#[test]
fn a_signal_leaves_no_partial_file() {
    let dir = folder();
    for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP, libc::SIGUSR1, libc::SIGKILL] {
        let mut command = matrix(&dir, "long.raw", "out.raw");
        if signal != libc::SIGKILL {
            without_unnamed_files(&mut command);
        } else if File::options().write(true).custom_flags(libc::O_TMPFILE).open(&dir).is_err() {
            continue;
        }
        let mut child = signal_while_writing(&mut command, &dir, signal);
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_untouched(&dir);
    }
}

#[test]
fn a_signal_that_nohup_ignores_stays_ignored() {
    let dir = folder();
    let mut child = Command::new("nohup")
        .arg(env!("CARGO_BIN_EXE_sdtw"))
        .args("normalize - --dtype uint8 --backend cpu -o out.bin".split(' '))
        .current_dir(&dir)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    // More than a pipe holds, so the child has begun to read.
    child.stdin.as_mut().unwrap().write_all(&[0; 1 << 21]).unwrap();
    send(&child, libc::SIGHUP);
    assert!(child.wait().unwrap().success());
    assert_eq!(fs::metadata(dir.path().join("out.bin")).unwrap().len(), 4 << 21);
}

#[test]
fn a_failed_write_leaves_no_partial_file() {
    let dir = folder();
    let mut command = matrix(&dir, "long.raw", "out.raw");
    // SAFETY: `setrlimit` is one system call.
    unsafe {
        without_unnamed_files(&mut command).pre_exec(|| {
            libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 4096, rlim_max: 4096 });
            Ok(())
        })
    };
    Run::of(&mut command).fails(1, &["out.raw", "File too large"]);
    assert_untouched(&dir);
}

#[test]
fn a_path_that_cannot_be_a_file_is_named() {
    let dir = folder();
    for output in [".", "new/", "absent/out.raw", "out.raw/x"] {
        Run::of(&mut matrix(&dir, "short.raw", output)).fails(1, &[&format!("error: {output}: ")]);
    }
    assert_untouched(&dir);
}

#[test]
fn a_link_stays_and_its_target_keeps_its_mode() {
    let dir = folder();
    let path = |name| dir.path().join(name);
    fs::set_permissions(path("out.raw"), fs::Permissions::from_mode(0o600)).unwrap();
    fs::create_dir(path("links")).unwrap();
    for (link, target) in [("links/old", "../out.raw"), ("links/dangling", "../new.raw")] {
        symlink(target, path(link)).unwrap();
        Run::of(without_unnamed_files(&mut matrix(&dir, "short.raw", link))).ok();
        assert!(path(link).is_symlink());
        assert_eq!(text(&dir, link), MATRIX);
    }
    assert_eq!(fs::metadata(path("out.raw")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn dev_stdout_appends_where_the_shell_does() {
    let dir = folder();
    let log = File::options().append(true).open(dir.path().join("out.raw")).unwrap();
    Run::of(matrix(&dir, "short.raw", "/dev/stdout").stdout(log)).ok();
    assert_eq!(text(&dir, "out.raw"), format!("earlier{MATRIX}"));
}

#[test]
fn a_named_pipe_is_written_and_stays_a_pipe() {
    let dir = folder();
    let pipe = dir.path().join("pipe");
    Run::of(Command::new("mkfifo").arg(&pipe)).ok();
    let reader = thread::spawn({
        let pipe = pipe.clone();
        || fs::read_to_string(pipe).unwrap()
    });
    Run::of(&mut matrix(&dir, "short.raw", "pipe")).ok();
    assert!(fs::metadata(pipe).unwrap().file_type().is_fifo());
    assert_eq!(reader.join().unwrap(), MATRIX);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let dir = folder();
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let run = Run::of(matrix(&dir, "long.raw", "/dev/stdout").stdout(writer));
    assert_eq!((run.code, run.stderr.lines().count()), (Some(0), 1), "{run:?}");
}

#[test]
fn no_command_writes_over_an_input() {
    let dir = folder();
    let path = |name| dir.path().join(name);
    symlink("short.raw", path("soft.svg")).unwrap();
    fs::hard_link(path("short.raw"), path("hard.svg")).unwrap();
    for start in [
        "search short.raw long.raw -o",
        "search long.raw long.raw short.raw --plot",
        "search - long.raw -o",
        "matrix long.raw short.raw -o",
        "matmul --a long.raw --b short.raw -o",
        "map short.raw reads -o",
        "map genome.fa reads --model short.raw -o",
    ] {
        for output in ["soft.svg", "./hard.svg"] {
            let mut command = command(&dir);
            command
                .args(start.split(' '))
                .arg(output)
                .stdin(File::open(path("short.raw")).unwrap());
            Run::of(&mut command).fails(2, &[output, "is an input"]);
        }
    }
    for line in [
        "search short.raw long.raw",
        "watch long.raw short.raw --max-cost 1",
        "eval short.raw long.raw",
        "normalize short.raw -o -",
    ] {
        let appended = File::options().append(true).open(path("short.raw")).unwrap();
        let run = Run::of(command(&dir).args(line.split(' ')).stdout(appended));
        assert!(run.code != Some(0) && run.stderr.contains("write elsewhere"), "{run:?}");
    }
    assert_eq!(text(&dir, "short.raw"), "2\n1 2");

    fs::write(path("reads.dat"), "BLOW5\x01").unwrap();
    for output in ["a.blow5", "a.POD5", "reads.dat"] {
        sdtw(&dir, ["map", "genome.fa", "-o", output, "b.blow5"]).fails(2, &[output, "for reads"]);
    }
}

#[test]
fn normalize_in_place_keeps_the_format_and_loses_nothing() {
    let dir = folder();
    let normalize = |name: &str, before: &str, flags: &str| {
        fs::write(dir.path().join(name), before).unwrap();
        let line = format!("normalize {name} -o {name} --backend cpu {flags}");
        sdtw(&dir, line.split_whitespace())
    };
    for (name, before, flags, after) in [
        ("a.raw", "2\n1 3\n", "", "1 2\n-1 1\n"),
        ("a.csv", "v\n1\nNaN\n3\n", "", "v\n-1\nNaN\n1\n"),
        ("a.txt", "x y\n1 7\n3 5\n", "--channels", "x\ty\n-1\t1\n1\t-1\n"),
        ("a.csv", "1,3\n7,5\n", "--channels=rows", "-1,1\n1,-1\n"),
        ("a.dat", "1.5 3.5\n", "", "-1 1\n"),
    ] {
        normalize(name, before, flags).ok();
        assert_eq!(text(&dir, name), after);
    }
    for (name, before, flags) in [
        ("a.csv", "t,v\n0,1\n1,3\n", "--column v"),
        ("a.raw", "2 2\n0 1\n1 3\n", "--column 1"),
        ("a.csv", "Patient A\nv\n1\n3\n", ""),
        ("a.csv", "1\n# moved\n3\n", ""),
        ("a.bin", "abcd", "--dtype int16"),
    ] {
        normalize(name, before, flags).fails(1, &[name, "it is the input"]);
        assert_eq!(text(&dir, name), before);
    }
}

#[test]
fn an_input_that_is_cut_short_while_mapped_is_named() {
    let dir = folder();
    let (query, pipe) = (dir.path().join("query.bin"), dir.path().join("pipe"));
    fs::write(&query, [0; 1 << 14]).unwrap();
    Run::of(Command::new("mkfifo").arg(&pipe)).ok();
    // The reference is opened after the query has been mapped, and before it is searched.
    let feeder = thread::spawn(move || {
        let mut reference = File::options().write(true).open(pipe).unwrap();
        File::create(query).unwrap();
        reference.write_all(b"1.5 2 3").unwrap();
    });
    let mut command = command(&dir);
    command.args("search query.bin pipe --dtype float32 --backend cpu -o out.raw".split(' '));
    Run::of(without_unnamed_files(&mut command)).fails(1, &["query.bin was truncated"]);
    feeder.join().unwrap();
    ["query.bin", "pipe"].iter().for_each(|name| fs::remove_file(dir.path().join(name)).unwrap());
    assert_untouched(&dir);
}
