//! The types of binary samples, and how they are decoded.

use std::str::FromStr;

use byteorder::{BigEndian, ByteOrder, LittleEndian};

use crate::{Error, Result};

/// A sample type and its byte order, parsed from a NumPy name such as `int16` or `>f4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dtype {
    kind: Kind,
    size: usize,
    big_endian: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Float,
    Signed,
    Unsigned,
}

impl Dtype {
    /// The types whose samples can be used where they lie.
    pub(super) const NATIVE_F32: Self =
        Self { kind: Kind::Float, size: 4, big_endian: cfg!(target_endian = "big") };
    pub(super) const NATIVE_F64: Self = Self { size: 8, ..Self::NATIVE_F32 };

    /// Bytes in one sample.
    pub(super) fn size(self) -> usize {
        self.size
    }

    /// Whether it has values that float64 does not hold.
    pub(super) fn has_long_integers(self) -> bool {
        self.kind != Kind::Float && self.size == 8
    }

    /// Fills `out` with the nearest float64 to every `stride`th sample of `bytes`.
    pub(super) fn decode(self, bytes: &[u8], stride: usize, out: &mut [f64]) {
        if self.big_endian {
            self.decode_as::<BigEndian>(bytes, stride, out);
        } else {
            self.decode_as::<LittleEndian>(bytes, stride, out);
        }
    }

    fn decode_as<Order: ByteOrder>(self, bytes: &[u8], stride: usize, out: &mut [f64]) {
        let run = Run { bytes, stride, out };
        match (self.kind, self.size) {
            (Kind::Float, 2) => run.fill(|b: &[u8; 2]| widen_half(Order::read_u16(b)).into()),
            (Kind::Float, 4) => run.fill(|b: &[u8; 4]| Order::read_f32(b).into()),
            (Kind::Float, _) => run.fill(|b: &[u8; 8]| Order::read_f64(b)),
            (Kind::Signed, 1) => run.fill(|&[byte]| (byte as i8).into()),
            (Kind::Signed, 2) => run.fill(|b: &[u8; 2]| Order::read_i16(b).into()),
            (Kind::Signed, 4) => run.fill(|b: &[u8; 4]| Order::read_i32(b).into()),
            (Kind::Signed, _) => run.fill(|b: &[u8; 8]| Order::read_i64(b) as f64),
            (Kind::Unsigned, 1) => run.fill(|&[byte]| byte.into()),
            (Kind::Unsigned, 2) => run.fill(|b: &[u8; 2]| Order::read_u16(b).into()),
            (Kind::Unsigned, 4) => run.fill(|b: &[u8; 4]| Order::read_u32(b).into()),
            (Kind::Unsigned, _) => run.fill(|b: &[u8; 8]| Order::read_u64(b) as f64),
        }
    }

    /// Fills `out` with what [`decode`](Self::decode) rounds off.
    pub(super) fn remainders(self, bytes: &[u8], stride: usize, out: &mut [f64]) {
        if !self.has_long_integers() {
            return out.fill(0.0);
        }
        Run { bytes, stride, out }.fill(|&sample| {
            let bits = if self.big_endian {
                u64::from_be_bytes(sample)
            } else {
                u64::from_le_bytes(sample)
            };
            let exact: i128 =
                if self.kind == Kind::Signed { (bits as i64).into() } else { bits.into() };
            let is_short = exact.unsigned_abs() >> f64::MANTISSA_DIGITS == 0;
            if is_short { 0.0 } else { (exact - exact as f64 as i128) as f64 }
        });
    }
}

/// Every `stride`th sample of `bytes`, and where their values go.
struct Run<'a> {
    bytes: &'a [u8],
    stride: usize,
    out: &'a mut [f64],
}

impl Run<'_> {
    fn fill<const SIZE: usize>(self, decode: impl Fn(&[u8; SIZE]) -> f64) {
        let (samples, out) = (self.bytes.as_chunks().0.iter(), self.out.iter_mut());
        let put = |(value, sample): (&mut f64, _)| *value = decode(sample);
        match self.stride {
            // Without a stride, so that it is vectorized.
            1 => out.zip(samples).for_each(put),
            stride => out.zip(samples.step_by(stride)).for_each(put),
        }
    }
}

fn widen_half(bits: u16) -> f32 {
    let (sign, rest) = (u32::from(bits >> 15) << 31, u32::from(bits & 0x7fff) << 13);
    if bits & 0x7c00 == 0x7c00 {
        return f32::from_bits(sign | rest | f32::INFINITY.to_bits());
    }
    // The two formats' exponent biases are 15 and 127.
    f32::from_bits(sign | rest) * 2f32.powi(127 - 15)
}

impl FromStr for Dtype {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.strip_prefix(['<', '>', '|', '=']).unwrap_or(text);
        let big_endian = text.starts_with('>') || name.ends_with("be");
        let name = name.strip_suffix("be").or(name.strip_suffix("le")).unwrap_or(name);
        let (kind, size) = match name {
            "float16" | "f2" => (Kind::Float, 2),
            "float32" | "f32" | "f4" => (Kind::Float, 4),
            "float64" | "f64" | "f8" => (Kind::Float, 8),
            "int8" | "i1" => (Kind::Signed, 1),
            "int16" | "i16" | "i2" => (Kind::Signed, 2),
            "int32" | "i32" | "i4" => (Kind::Signed, 4),
            "int64" | "i64" => (Kind::Signed, 8),
            "uint8" | "u1" | "b1" => (Kind::Unsigned, 1),
            "uint16" | "u16" | "u2" => (Kind::Unsigned, 2),
            "uint32" | "u32" | "u4" => (Kind::Unsigned, 4),
            "uint64" | "u64" => (Kind::Unsigned, 8),
            // Alone, these are 8 bytes to NumPy and 8 bits to everyone else.
            "i8" if text.starts_with(['<', '>']) => (Kind::Signed, 8),
            "u8" if text.starts_with(['<', '>']) => (Kind::Unsigned, 8),
            _ => {
                return Err(Error::Input(format!(
                    "unknown sample type {text:?}; choose float16, float32, float64, int8 to int64 \
                     or uint8 to uint64, with \"be\" at the end for big-endian"
                )));
            }
        };
        Ok(Self { kind, size, big_endian })
    }
}
