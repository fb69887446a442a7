//! Which candidate wins.

use actkern::Isa;

/// Costs within this factor of the lowest count as equal to it.
const NOISE: f64 = 1.02;

pub struct Candidate {
    pub name: String,
    pub isa: Isa,
    pub unroll: usize,
    pub is_assembly: bool,
    /// Nanoseconds or cycles per element.
    pub cost: f64,
}

/// The quickest. Within noise, intrinsics win as they need no assembler, and then the smaller code.
pub fn choose(candidates: &[Candidate]) -> Option<&Candidate> {
    let lowest = candidates.iter().map(|candidate| candidate.cost).reduce(f64::min)?;
    let level = candidates.iter().filter(|candidate| candidate.cost <= lowest * NOISE);
    level.min_by(|a, b| {
        (a.is_assembly, a.unroll).cmp(&(b.is_assembly, b.unroll)).then(a.cost.total_cmp(&b.cost))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn winner(entries: &[(usize, bool, f64)]) -> (usize, bool) {
        let candidate = |&(unroll, is_assembly, cost)| Candidate {
            name: String::new(),
            isa: Isa::Scalar,
            unroll,
            is_assembly,
            cost,
        };
        let candidates: Vec<_> = entries.iter().map(candidate).collect();
        choose(&candidates).map(|pick| (pick.unroll, pick.is_assembly)).unwrap()
    }

    #[test]
    fn the_smaller_unroll_wins_only_within_noise() {
        assert_eq!(winner(&[(8, false, 1.03), (16, false, 1.015), (32, false, 1.0)]), (16, false));
    }

    #[test]
    fn assembly_wins_only_beyond_noise() {
        assert_eq!(winner(&[(8, true, 1.0), (32, false, 1.01)]), (32, false));
        assert_eq!(winner(&[(8, true, 1.0), (32, false, 1.1)]), (8, true));
    }
}
