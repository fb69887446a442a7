//! The exact results near an input, which a budget lets a kernel give in place of the one at that input.

/// The least and the greatest value of `function` within `radius` of `x`, as far as a search finds them.
///
/// `centre` is its value at `x`, and differences below `resolution` do not matter. The search ends
/// once `is_enough` holds of the range so far. It passes over NaN.
pub fn range(
    function: impl Fn(f64) -> f64,
    (x, radius): (f64, f64),
    (centre, resolution): (f64, f64),
    is_enough: impl Fn([f64; 2]) -> bool,
) -> [f64; 2] {
    const PROBE: f64 = 0.37;
    const SCANNED: u32 = 48;
    let at = |offset: f64| function(x + radius * offset.clamp(-1.0, 1.0));
    // Each is an offset, and the value there.
    let mut extremes = [(0.0, centre); 2];
    let visit = |extremes: &mut [(f64, f64); 2], offset: f64| {
        let value = at(offset);
        if value < extremes[0].1 {
            extremes[0] = (offset, value);
        }
        if value > extremes[1].1 {
            extremes[1] = (offset, value);
        }
        value
    };
    let found = |extremes: [(f64, f64); 2]| extremes.map(|(_, value)| value);
    let [left, right] = [-1.0, 1.0].map(|end| visit(&mut extremes, end));
    let bends = |error: f64| error.is_finite() && error.abs() > resolution;
    if is_enough(found(extremes))
        || !bends(left + right - 2.0 * centre)
            && !bends(at(PROBE) - centre - PROBE * (right - centre))
    {
        return found(extremes);
    }
    // Steps of the golden ratio never fall into step with a period.
    for turn in 1..=SCANNED {
        visit(&mut extremes, (f64::from(turn) * 0.618_033_988_749_895).fract() * 2.0 - 1.0);
        if is_enough(found(extremes)) {
            return found(extremes);
        }
    }
    for halvings in 4..20 {
        for (side, sign) in [(0, -1.0), (0, 1.0), (1, -1.0), (1, 1.0)] {
            let offset = extremes[side].0 + libm::scalbn(sign, -halvings);
            visit(&mut extremes, offset);
        }
    }
    found(extremes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_ends_peaks_and_whole_periods() {
        let of_sine = |x: f64, radius| range(f64::sin, (x, radius), (x.sin(), 1e-9), |_| false);
        assert_eq!(of_sine(0.5, 1e-7), [(0.5 - 1e-7_f64).sin(), (0.5 + 1e-7_f64).sin()]);
        let [low, high] = of_sine(1.5, 0.25);
        assert!(low == 1.25_f64.sin() && high > 1.0 - 1e-9, "{low} to {high}");
        let [low, high] = of_sine(1e7, 4.0);
        assert!(low < 1e-9 - 1.0 && high > 1.0 - 1e-9, "{low} to {high}");
    }
}
