//! A call's keyword arguments, read by name.

use std::{fmt::Display, str::FromStr};

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyString};

use crate::Band;

/// The `locals()` of a function in `python/sdtw`, whose signature holds the defaults.
#[derive(FromPyObject)]
pub struct Keywords<'py>(Bound<'py, PyDict>);

impl<'py> Keywords<'py> {
    fn value(&self, name: &str) -> PyResult<Bound<'py, PyAny>> {
        self.0.as_any().get_item(name)
    }

    /// A value of the wrong type is a `TypeError` that names the keyword.
    pub fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<T> {
        self.value(name)?.extract::<T>().map_err(|cause| {
            PyTypeError::new_err(format!("{name}: {}", cause.into().value(self.0.py())))
        })
    }

    /// Whether the value is a string.
    pub fn is_text(&self, name: &str) -> PyResult<bool> {
        Ok(self.value(name)?.is_instance_of::<PyString>())
    }

    /// Whether the value counts as true. A string is refused, as it asks for more than that.
    pub fn switch(&self, name: &str) -> PyResult<bool> {
        let value = self.value(name)?;
        if value.is_instance_of::<PyString>() {
            return Err(PyValueError::new_err(format!(
                "{name} is True or False here, not {value:?}"
            )));
        }
        value.is_truthy()
    }

    /// An integer or `None`. A negative one is bad input, not an overflow.
    pub fn count(&self, name: &str) -> PyResult<Option<usize>> {
        let refuse = |value| PyValueError::new_err(format!("{name} cannot be {value}"));
        let value: Option<i128> = self.get(name)?;
        value.map(|value| usize::try_from(value).map_err(|_| refuse(value))).transpose()
    }

    /// A string such as `"absolute"`, or `None`.
    pub fn parse<T: FromStr<Err: Display>>(&self, name: &str) -> PyResult<Option<T>> {
        let refuse = |cause| PyValueError::new_err(format!("{name}: {cause}"));
        let text: Option<String> = self.get(name)?;
        text.map(|text| text.parse().map_err(refuse)).transpose()
    }
}

/// An int is samples, and a float a share.
pub fn band(keywords: &Keywords) -> PyResult<Option<Band>> {
    if keywords.is_text("band")? {
        return keywords.parse("band");
    }
    if keywords.get::<Bound<PyAny>>("band")?.is_instance_of::<PyBool>() {
        return Err(PyTypeError::new_err("band: give an int of samples, or a float share"));
    }
    match keywords.get::<Option<i128>>("band") {
        Ok(_) => Ok(keywords.count("band")?.map(Band::Samples)),
        // By way of its digits, so that a float32 of 0.29 is not less than 29%.
        Err(_) => {
            let (share, digits) =
                (keywords.get("band")?, keywords.get::<Bound<PyAny>>("band")?.str()?);
            Ok(Some(Band::Share(digits.to_cow()?.parse().unwrap_or(share))))
        }
    }
}
