//! NumPy's `.npz`: a zip archive of named arrays.

use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use zip::ZipArchive;

use super::array::Array;
use super::layout::{excerpt, find_name, is_time_name, list};
use super::source::Bytes;
use super::{Part, ReadOptions, Wanted, foreign};
use crate::{Error, Result, Shard, Signals, memory};

pub(super) struct Archive<'a> {
    name: &'a Path,
    zip: ZipArchive<Cursor<Whole>>,
    /// The arrays' names, in the archive's order.
    names: Vec<String>,
}

struct Whole(Bytes);

impl AsRef<[u8]> for Whole {
    fn as_ref(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}

fn damaged(name: &Path, cause: impl std::fmt::Display) -> Error {
    Error::in_file(name, format_args!("the archive is truncated or damaged: {cause}"))
}

impl<'a> Archive<'a> {
    pub fn open(name: &'a Path, bytes: Bytes) -> Result<Self> {
        let zip = ZipArchive::new(Cursor::new(Whole(bytes))).map_err(|it| damaged(name, it))?;
        let files: Vec<String> = zip.file_names().flatten().map(String::from).collect();
        let names = files.iter().map(|file| file.strip_suffix(".npy").map(String::from));
        match names.collect::<Option<Vec<String>>>().filter(|names| !names.is_empty()) {
            Some(names) => Ok(Self { name, zip, names }),
            None => Err(Error::in_file(name, foreign::advice_for_zip(&files))),
        }
    }

    /// Calls `visit` with array `index`, which messages call `archive.npz["name"]`.
    pub fn with_array<T>(
        &mut self,
        index: usize,
        visit: impl FnOnce(Array) -> Result<T>,
    ) -> Result<T> {
        let name =
            PathBuf::from(format!("{}[{}]", self.name.display(), excerpt(&self.names[index])));
        let mut file = self.zip.by_index(index).map_err(|cause| damaged(&name, cause))?;
        memory::ensure_available(file.size().into()).map_err(|it| Error::in_file(&name, it))?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(|cause| damaged(&name, cause))?;
        visit(Array::npy(&name, Box::new(bytes))?)
    }

    pub fn count(&self) -> usize {
        self.names.len()
    }

    pub fn into_part(mut self, options: &ReadOptions, shard: Shard) -> Result<Part> {
        let (name, by_name) = (self.name, self.pick(options)?);
        let mut inner = options.clone();
        inner.columns.retain(|_| by_name.is_none());
        let picked = by_name.clone().unwrap_or_else(|| (0..self.count()).collect());
        let names: Vec<String> = picked.iter().map(|&index| self.names[index].clone()).collect();
        let mut part = if let [only] = picked[..] {
            self.with_array(only, |array| array.into_part(&inner, shard))?
        } else {
            inner.wanted = Wanted::One;
            let (mut arrays, mut are_vectors, mut is_partial) = (Vec::new(), true, false);
            for (&index, own_name) in picked.iter().zip(&names) {
                let read =
                    |array: Array| Ok((array.shape(), array.into_part(&inner, Shard::WHOLE)?));
                let (shape, part) = self.with_array(index, read)?;
                if by_name.is_none() && (shape.is_empty() || is_time_name(own_name)) {
                    let cause = format!(
                        "{} is no signal; pick the arrays that are with --column: {}",
                        excerpt(own_name),
                        list(&names)
                    );
                    return Err(Error::in_file(name, cause));
                }
                (are_vectors, is_partial) =
                    (are_vectors && shape.len() == 1, is_partial || part.form.is_partial);
                arrays.extend(part.signals);
            }
            let signals = Signals::join(&arrays).map_err(|cause| Error::in_file(name, cause))?;
            let mut part = match are_vectors && options.channels.is_some() {
                true => Part::of(self.as_channels(&signals)?, None, shard),
                false => {
                    options.check_count(name, signals.count(), true)?;
                    Part::of(signals, Some(names.clone()), shard)
                }
            };
            part.form.is_partial = is_partial || part.names.is_none();
            part
        };
        part.form.is_partial |= picked.len() < self.count();
        part.form.array_name = (picked.len() == 1).then(|| names[0].clone());
        Ok(part)
    }

    /// The arrays that `options.columns` names, unless they are columns within the arrays.
    fn pick(&self, options: &ReadOptions) -> Result<Option<Vec<usize>>> {
        let are_numbers = options.columns.iter().all(|it| it.parse::<usize>().is_ok());
        let found = options.columns.iter().map(|wanted| find_name(self.name, &self.names, wanted));
        match found.collect::<Result<Option<Vec<usize>>>>()? {
            Some(picked) if !(picked.is_empty() || are_numbers && options.channels.is_some()) => {
                Ok(Some(picked))
            }
            _ if are_numbers || options.columns_are_optional => Ok(None),
            _ => {
                let (wanted, names) = (list(&options.columns), list(&self.names));
                Err(Error::in_file(
                    self.name,
                    format!("--column asks for {wanted}, but its arrays are {names}"),
                ))
            }
        }
    }

    /// One signal with each of `vectors` as a channel.
    fn as_channels(&self, vectors: &Signals) -> Result<Signals<'static>> {
        let Some(length) = vectors.common_length() else {
            return Err(Error::in_file(
                self.name,
                "its arrays differ in length, so they are not channels",
            ));
        };
        let count = vectors.count();
        let values: Vec<f64> =
            (0..length * count).map(|at| vectors.values(at % count).at(at / count)).collect();
        let origins = (0..count).map(|channel| vectors.origin(channel, 0)).collect();
        Signals::from_residuals(values, origins, [length], count)
            .map_err(|it| Error::in_file(self.name, it))
    }
}
