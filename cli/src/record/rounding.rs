//! From a measured error to a declared bound.

/// The error, rounded up to two decimals, or to as many more as keep it within `ceiling`.
pub fn round_up(ulp: f64, ceiling: Option<f64>) -> f64 {
    let mut candidates = (2..8).map(|decimals| {
        let scale = 10_f64.powi(decimals);
        let bound = (ulp * scale).ceil() / scale;
        // Kernels hold their bounds as f32.
        if f64::from(bound as f32) >= ulp { bound } else { ((ulp * scale).ceil() + 1.0) / scale }
    });
    candidates.find(|&bound| ceiling.is_none_or(|ceiling| bound <= ceiling)).unwrap_or(ulp)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_round_up_but_not_past_the_ceiling() {
        assert_eq!(
            [0.0, 0.5, 0.5001, 1.234, 0.7].map(|ulp| round_up(ulp, None)),
            [0.0, 0.5, 0.51, 1.24, 0.71]
        );
        assert_eq!(round_up(0.9952, Some(1.0_f64.next_down())), 0.996);
    }
}
