//! Straight lines in 16-bit fixed point, fitted to a table.

use core::ops::Range;

/// The higher of two lines, shifted right and clamped, on signed codes.
///
/// A kernel for `relu` takes only the first line, and one for `clamp` takes the code itself.
#[derive(Clone, Copy)]
pub struct Ramp {
    /// XORed with the input and the result.
    pub to_signed: i8,
    /// The lowest result.
    pub min: i8,
    /// The highest result.
    pub max: i8,
    /// The fraction bits of a line's value.
    pub shift: u8,
    /// The lines.
    pub lines: [Line; 2],
}

/// `floor(code * slope / 256) + offset`, saturating.
#[derive(Clone, Copy, Default)]
pub struct Line {
    /// With 8 more fraction bits than the value.
    pub slope: i16,
    /// The value at code 0.
    pub offset: i16,
}

const CODES: Range<i32> = -128..128;

impl Ramp {
    /// The limits of `table`, with no lines yet.
    pub(super) fn clamping(table: &[u8; 256], to_signed: i8) -> Self {
        let results = table.iter().map(|&byte| byte as i8 ^ to_signed);
        let (min, max) = results.fold((i8::MAX, i8::MIN), |(min, max), y| (min.min(y), max.max(y)));
        Self { to_signed, min, max, shift: 0, lines: Default::default() }
    }

    /// Searches for one line that gives `table`, or for two that meet at `knee`.
    pub(crate) fn fit(self, table: &[u8; 256], knee: Option<i8>) -> Option<Self> {
        let results: [i32; 256] = core::array::from_fn(|at| {
            let byte = (at as u8 ^ 0x80) ^ self.to_signed as u8;
            (table[usize::from(byte)] as i8 ^ self.to_signed).into()
        });
        let steps = results.windows(2).map(|pair| pair[0].abs_diff(pair[1]));
        let steepest = steps.max()?.next_power_of_two().ilog2() as u8;
        // The finest shift holds slopes just short of the steepest step, and the next the rest.
        [7_u8, 6].into_iter().find_map(|finest| {
            let ramp = Self { shift: finest.checked_sub(steepest)?, ..self };
            let start = knee.map_or(CODES.start, i32::from);
            let upper = ramp.fit_line(&results, start..CODES.end)?;
            let lower = ramp.fit_line(&results, CODES.start..start)?;
            Some(Self { lines: [upper, lower], ..ramp })
        })
    }

    /// Bisects the slope for a line that reaches the results at `own` codes and exceeds none.
    fn fit_line(&self, results: &[i32; 256], own: Range<i32>) -> Option<Line> {
        let (mut flattest, mut steepest) = (i32::from(i16::MIN), i32::from(i16::MAX));
        while flattest <= steepest {
            let slope = flattest.midpoint(steepest);
            // The limits on the offset, each with the code that sets it.
            let (mut least, mut most) = ((i32::from(i16::MIN), 0), (i32::from(i16::MAX), 0));
            for (code, &result) in CODES.zip(results) {
                let offset = (result << self.shift) - ((code * slope) >> 8);
                if result > self.min.into() && own.contains(&code) && offset > least.0 {
                    least = (offset, code);
                }
                let highest = offset + (1 << self.shift) - 1;
                if result < self.max.into() && highest < most.0 {
                    most = (highest, code);
                }
            }
            if least.0 <= most.0 {
                return Some(Line { slope: slope as i16, offset: least.0 as i16 });
            } else if least.1 > most.1 {
                flattest = slope + 1;
            } else {
                steepest = slope - 1;
            }
        }
        None
    }
}
