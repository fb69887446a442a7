//! actkern beside its peers: each output is checked, and then all are timed on the same buffers.

use std::time::Duration;

use actkern_harness::aligned::Aligned;
use anyhow::{Result, ensure};

use crate::case::{Case, Type, Value};
use crate::contender::Contender;
use crate::inputs::Input;
use crate::peer::{Libraries, Lineup, Peer};
use crate::timing::{fastest, warmed};

/// Of a longer output, this many elements at the end are checked.
const CHECKED: usize = 65_536;
/// A peer whose call takes longer is timed only once, so that the longest inputs do not take minutes.
const SLOW_NANOSECONDS: f64 = 5e7;

pub struct Comparison {
    pub case: Case,
    pub len: usize,
    pub input: Input,
    pub outcomes: Vec<Outcome>,
}

pub struct Outcome {
    pub peer: Peer,
    /// Per element. `None` if the output is wrong.
    pub nanoseconds: Option<f64>,
    /// The worst error over normal results. `None` for `memcpy`.
    pub ulp: Option<f64>,
}

impl Comparison {
    /// Keeps each peer's quicker time, if `again` repeats this comparison.
    pub fn improve(&mut self, again: &Self) {
        if (self.case, self.len, self.input) == (again.case, again.len, again.input) {
            for (best, again) in self.outcomes.iter_mut().zip(&again.outcomes) {
                best.nanoseconds = best.nanoseconds.zip(again.nanoseconds).map(|(a, b)| a.min(b));
            }
        }
    }

    pub fn outcome(&self, peer: Peer) -> Option<&Outcome> {
        self.outcomes.iter().find(|outcome| outcome.peer == peer)
    }

    /// The accurate tier stands for the fast one where the op has no other.
    fn time(&self, peer: Peer) -> Option<f64> {
        match self.outcome(peer) {
            None if peer == Peer::ActkernFast => self.time(Peer::Actkern),
            outcome => outcome?.nanoseconds,
        }
    }

    /// How many times faster `ours` is than `theirs`.
    pub fn speed(&self, ours: Peer, theirs: Peer) -> Option<f64> {
        Some(self.time(theirs)? / self.time(ours)?)
    }
}

pub struct Round<'a> {
    pub len: usize,
    pub input: Input,
    /// Empty for all.
    pub peers: &'a [Peer],
    pub budget: Duration,
}

impl Round<'_> {
    pub fn run(&self, case: Case, libraries: &Libraries) -> Result<Comparison> {
        let outcomes = match case.dtype {
            Type::F32 => self.outcomes(case, libraries.for_f32(case, self.len)?),
            Type::F16 => self.outcomes(case, libraries.for_f16(case, self.len)?),
            Type::Bf16 => self.outcomes(case, libraries.for_bf16(case, self.len)?),
            Type::U8 => self.outcomes(case, libraries.for_u8(case, self.len)?),
        };
        let is_sound = |outcome: &Outcome| !outcome.peer.is_ours() || outcome.nanoseconds.is_some();
        ensure!(outcomes.iter().all(is_sound), "actkern's {case} gives wrong results");
        Ok(Comparison { case, len: self.len, input: self.input, outcomes })
    }

    fn outcomes<T: Value>(&self, case: Case, mut lineup: Lineup<T>) -> Vec<Outcome> {
        lineup.retain(|(peer, _)| {
            peer.is_ours() || self.peers.is_empty() || self.peers.contains(peer)
        });
        let values = self.input.values::<T>(case, self.len);
        let x = &values[..self.len];
        let mut room = Aligned::<T>::new(Contender::<T>::room_for(self.len));
        // A softmax row cannot be split.
        let can_split = self.len.is_multiple_of(crate::CACHED) || case.op != "softmax";
        let checked = if can_split { self.len.saturating_sub(CHECKED) } else { 0 }..self.len;
        let exact = T::exact(case, &x[checked.clone()]);

        let (mut outcomes, mut sound) = (Vec::new(), Vec::new());
        for (peer, mut contender) in lineup {
            room.fill(T::from_input(f64::NAN));
            let first = contender.sample(x, &mut room);
            let (is_right, ulp) = judge(&room[checked.clone()], &exact);
            let is_timed = is_right || peer == Peer::Memcpy;
            let is_slow = !peer.is_ours() && first * self.len as f64 > SLOW_NANOSECONDS;
            if is_timed && !is_slow {
                sound.push((outcomes.len(), contender));
            }
            let ulp = (peer != Peer::Memcpy).then_some(ulp);
            outcomes.push(Outcome { peer, nanoseconds: is_timed.then_some(first), ulp });
        }
        let times = fastest(sound.len(), self.budget, |index| {
            warmed(|| sound[index].1.sample(x, &mut room))
        });
        for ((index, _), time) in sound.iter().zip(times) {
            outcomes[*index].nanoseconds = Some(time);
        }
        outcomes
    }
}

/// Whether `y` is the right function at all, and its worst error in ULP.
pub fn judge<T: Value>(y: &[T], exact: &[f64]) -> (bool, f64) {
    let (mut is_right, mut worst) = (true, 0.0_f64);
    for (y, &exact) in y.iter().zip(exact) {
        let distance = y.distance(exact);
        is_right &= distance <= T::tolerance(exact);
        worst = worst.max(T::ulp(exact).map_or(0.0, |ulp| distance / ulp));
    }
    (is_right, worst)
}

#[cfg(test)]
mod tests {
    use super::judge;

    #[test]
    fn the_check_tells_an_error_from_a_wrong_function() {
        assert_eq!(judge(&[1.0_f32.next_up(), f32::INFINITY], &[1.0, 1e43]), (true, 1.0));
        assert!(!judge(&[1.01_f32], &[1.0]).0);
        assert!(!judge(&[f32::NAN], &[1.0]).0);
        assert!(!judge(&[0.0_f32], &[f64::INFINITY]).0);
        assert!(!judge(&[200_u8], &[202.0]).0);
    }
}
