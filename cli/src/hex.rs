//! Floats as exact text, such as `-0x1.154244p+4`.

use anyhow::{Result, anyhow, ensure};

/// Reads a decimal or hexadecimal number, or `inf`.
pub fn parse(text: &str) -> Result<f32> {
    let lower = text.trim().to_ascii_lowercase();
    if lower.contains("0x") {
        return hexf_parse::parse_hexf32(&lower, false)
            .map_err(|error| anyhow!("`{text}` is not an f32 such as -0x1.8p+3: {error}"));
    }
    let value: f32 = lower.parse().map_err(|_| anyhow!("`{text}` is not a number"))?;
    ensure!(!value.is_nan(), "`{text}` is not a number");
    ensure!(value.is_finite() || lower.contains("inf"), "`{text}` is too large for an f32");
    Ok(value)
}

pub fn format(value: f32) -> String {
    let sign = if value.is_sign_negative() { "-" } else { "" };
    if value == 0.0 || !value.is_finite() {
        return format!("{sign}{}", value.abs());
    }
    // Every f32 is normal as an f64.
    let bits = f64::from(value.abs()).to_bits();
    let fraction = format!(".{:013x}", bits & ((1 << 52) - 1));
    let exponent = (bits >> 52).cast_signed() - 1023;
    format!("{sign}0x1{}p{exponent:+}", fraction.trim_end_matches('0').trim_end_matches('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_survives_a_round_trip() {
        for text in [
            "-0x1.154244p+4",
            "0x1p+0",
            "0x1p-149",
            "0x1.fffffep+127",
            "0x1.08p-3",
            "-0",
            "0",
            "-inf",
        ] {
            assert_eq!(format(parse(text).unwrap()), text);
        }
        assert_eq!(parse("0x1.8p1").unwrap(), 3.0);
    }

    #[test]
    fn what_is_no_f32_is_refused() {
        for text in ["", "nan", "1e99", "0x1.0000001p0", "0x", "one"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
