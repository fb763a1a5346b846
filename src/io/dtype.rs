//! The types of binary samples, and their conversion to float32.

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
    /// The type whose samples can be used where they lie.
    pub(super) const NATIVE_F32: Self =
        Self { kind: Kind::Float, size: 4, big_endian: cfg!(target_endian = "big") };

    /// Bytes in one sample.
    pub(super) fn size(self) -> usize {
        self.size
    }

    /// Fills `out` from every `stride`-th sample of `bytes`.
    pub(super) fn convert(self, bytes: &[u8], stride: usize, out: &mut [f32]) {
        if self.big_endian {
            self.convert_as::<BigEndian>(bytes, stride, out);
        } else {
            self.convert_as::<LittleEndian>(bytes, stride, out);
        }
    }

    fn convert_as<Order: ByteOrder>(self, bytes: &[u8], stride: usize, out: &mut [f32]) {
        fn fill(out: &mut [f32], samples: std::slice::Chunks<u8>, decode: impl Fn(&[u8]) -> f32) {
            out.iter_mut().zip(samples).for_each(|(value, sample)| *value = decode(sample));
        }
        let samples = bytes.chunks(stride * self.size);
        match (self.kind, self.size) {
            (Kind::Float, 2) => fill(out, samples, |b| widen_half(Order::read_u16(b))),
            (Kind::Float, 4) => fill(out, samples, Order::read_f32),
            (Kind::Float, _) => fill(out, samples, |b| Order::read_f64(b) as f32),
            (Kind::Signed, 2) => fill(out, samples, |b| Order::read_i16(b).into()),
            (Kind::Signed, size) => fill(out, samples, |b| Order::read_int(b, size) as f32),
            (Kind::Unsigned, size) => fill(out, samples, |b| Order::read_uint(b, size) as f32),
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
