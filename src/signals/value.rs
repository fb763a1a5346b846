//! The types that a stream's values may have.

/// A number of a stream: `f32`, `f64`, or an integer of up to 64 bits. None loses a digit.
pub trait Value: Copy + Sync {
    #[doc(hidden)]
    fn exact(self) -> Exact;
}

/// A value as the nearest float64, and what that rounds off a long integer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Exact {
    pub nearest: f64,
    pub remainder: f64,
}

impl Exact {
    /// `large + small`, where `large` is 0 or at least as large in magnitude.
    #[inline]
    pub(crate) fn sum(large: f64, small: f64) -> Self {
        let nearest = large + small;
        Self { nearest, remainder: large - nearest + small }
    }
}

impl Value for Exact {
    #[inline]
    fn exact(self) -> Exact {
        self
    }
}

macro_rules! held_by_float64 {
    ($($type:ty)+) => {$(
        impl Value for $type {
            #[inline]
            fn exact(self) -> Exact {
                // Adding -0 changes nothing, so the compiler leaves that out.
                Exact { nearest: self.into(), remainder: -0.0 }
            }
        }
    )+};
}
held_by_float64!(f32 f64 i8 i16 i32 u8 u16 u32);

macro_rules! long_integers {
    ($($type:ty)+) => {$(
        impl Value for $type {
            #[inline]
            fn exact(self) -> Exact {
                Exact::sum((self >> 32) as f64 * 2f64.powi(32), f64::from(self as u32))
            }
        }
    )+};
}
long_integers!(i64 u64);
