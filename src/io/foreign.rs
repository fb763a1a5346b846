//! Formats that are not read, and how to convert them. `--dtype` would turn them into nonsense.

const WORKBOOK: &str = "this is a workbook (XLSX, XLS or ODS); save the sheet as CSV, or convert it \
                        with pandas.read_excel(FILE).to_csv(\"out.csv\", index=False)";
const COMPRESSED: &str = "it is compressed; unpack it, or pipe it in and give - as the file";

/// What to do with a file of this extension that starts with these bytes, if it cannot be read.
pub(super) fn advice(extension: &str, start: &[u8]) -> Option<&'static str> {
    // EDF has no mark but its version, so the start date, dd.mm.yy, is checked as well.
    let has_date = matches!(start.get(168..176), Some([_, _, b'.', _, _, b'.', _, _]));
    let is_edf = start.starts_with(b"0       ") && has_date && !start[..176].contains(&b'\n');
    let marks: [(&[u8], &str); 8] = [
        (b"PAR1\x15", "parquet"),
        (b"ARROW1\0", "feather"),
        (b"MATLAB 5.0 MAT", "mat"),
        (b"MATLAB 7.3 MAT", "mat"),
        (b"\x89HDF\r\n", "h5"),
        (b"\xffBIOSEMI", "edf"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "xls"),
        (b"fLaC\0\0\0", "flac"),
    ];
    let marked = marks.iter().find(|(mark, _)| start.starts_with(mark)).map(|mark| mark.1);
    let by_extension = for_extension(extension);
    // Nanopore reads are HDF5 or Arrow inside.
    by_extension.or_else(|| for_extension(if is_edf { "edf" } else { marked? }))
}

pub(super) fn for_extension(extension: &str) -> Option<&'static str> {
    Some(match extension {
        "bz2" | "xz" | "zst" | "7z" => COMPRESSED,
        "xlsx" | "xlsm" | "xls" | "ods" => WORKBOOK,
        "parquet" | "pq" => {
            "this is a Parquet file; convert it with pandas.read_parquet(FILE).to_csv(\"out.csv\", \
             index=False)"
        }
        "feather" | "arrow" => {
            "this is an Arrow file; convert it with pandas.read_feather(FILE).to_csv(\"out.csv\", \
             index=False)"
        }
        "edf" | "bdf" => {
            "this is an EDF or BDF recording; convert it with numpy.save(\"out.npy\", \
             mne.io.read_raw(FILE).get_data().T), or with pyedflib"
        }
        "mat" => {
            "this is a MATLAB MAT file; convert a variable with numpy.save(\"out.npy\", \
             scipy.io.loadmat(FILE)[NAME]), or with MATLAB's writematrix"
        }
        "h5" | "hdf5" => {
            "this is an HDF5 file; convert a dataset with numpy.save(\"out.npy\", \
             h5py.File(FILE)[NAME])"
        }
        "flac" | "mp3" | "ogg" | "m4a" => {
            "this is compressed audio; convert it with `ffmpeg -i FILE out.wav`"
        }
        "slow5" | "blow5" | "pod5" | "fast5" => "nanopore reads are input for `sdtw map`",
        _ => return None,
    })
}

/// For a zip archive of these `files`, which are not NumPy arrays.
pub(super) fn advice_for_zip(files: &[String]) -> &'static str {
    match files.iter().any(|file| file == "[Content_Types].xml" || file == "content.xml") {
        true => WORKBOOK,
        false if files.is_empty() => "the archive is empty",
        false => COMPRESSED,
    }
}
