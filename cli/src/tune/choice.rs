//! Which candidate wins.

/// Costs within this factor of the lowest count as equal to it.
const TIE: f64 = 1.02;
/// Where buffers and code happen to lie moves a whole run's timings, which its rounds cannot show.
const MARGIN: f64 = 1.05;

pub struct Candidate {
    pub name: &'static str,
    pub unroll: usize,
    pub is_assembly: bool,
    /// Nanoseconds per element in each round. Rivals took turns within a round.
    pub rounds: Vec<f64>,
}

impl Candidate {
    /// That of its best round, as noise only adds time.
    pub fn cost(&self) -> f64 {
        self.rounds.iter().copied().fold(f64::INFINITY, f64::min)
    }

    fn beats_beyond_noise(&self, other: &Self) -> bool {
        self.cost() * MARGIN < other.cost()
            && self.rounds.iter().zip(&other.rounds).all(|(own, other)| own * TIE < *other)
    }
}

/// The quickest of those that beat the standing pick beyond the noise, or else that pick.
/// In a tie, intrinsics win as they need no assembler, and then the smaller code.
pub fn choose<'a>(candidates: &'a [Candidate], standing: &'a Candidate) -> &'a Candidate {
    let better = candidates.iter().filter(|candidate| candidate.beats_beyond_noise(standing));
    let lowest = better.clone().map(Candidate::cost).fold(f64::INFINITY, f64::min);
    let tied = better.filter(|candidate| candidate.cost() <= lowest * TIE);
    let order = |a: &&Candidate, b: &&Candidate| {
        let size = (a.is_assembly, a.unroll).cmp(&(b.is_assembly, b.unroll));
        size.then(a.cost().total_cmp(&b.cost()))
    };
    tied.min_by(order).unwrap_or(standing)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The winner's unroll, where the standing pick has 64 and costs 2 in both rounds.
    fn winner(entries: &[(usize, bool, [f64; 2])]) -> usize {
        let candidate = |&(unroll, is_assembly, rounds): &(usize, bool, [f64; 2])| Candidate {
            name: "",
            unroll,
            is_assembly,
            rounds: rounds.to_vec(),
        };
        let candidates: Vec<_> = entries.iter().map(candidate).collect();
        choose(&candidates, &candidate(&(64, false, [2.0; 2]))).unroll
    }

    #[test]
    fn the_standing_pick_stays_unless_beaten_clearly_and_in_every_round() {
        assert_eq!(winner(&[(8, false, [2.0, 2.0]), (16, false, [1.92, 1.92])]), 64);
        assert_eq!(winner(&[(8, false, [1.0, 2.0])]), 64);
        assert_eq!(winner(&[(8, false, [1.0, 2.0]), (16, false, [1.8, 1.9])]), 16);
    }

    #[test]
    fn the_smaller_unroll_wins_only_a_tie() {
        let entries = [(8, false, [1.03; 2]), (16, false, [1.015; 2]), (32, false, [1.0; 2])];
        assert_eq!(winner(&entries), 16);
    }

    #[test]
    fn assembly_loses_a_tie() {
        assert_eq!(winner(&[(8, true, [1.0; 2]), (32, false, [1.01; 2])]), 32);
        assert_eq!(winner(&[(8, true, [1.0; 2]), (32, false, [1.1; 2])]), 8);
    }
}
