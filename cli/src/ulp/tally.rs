//! Statistics that come out the same in whatever order their parts are merged.

use std::collections::BTreeMap;

use actkern_harness::judge::Fault;

/// The error sum is in fixed point, where addition is associative.
const SUM_SCALE: f64 = (1_u64 << 32) as f64;

/// A largest value, and the first input that has it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Peak {
    pub value: f64,
    pub rank: u32,
}

impl Peak {
    /// Whether a value from `rank` on could replace this one.
    pub fn yields_to(&self, value: f64, rank: u32) -> bool {
        value > self.value || value == self.value && rank < self.rank
    }

    pub fn merge(&mut self, other: Self) {
        if self.yields_to(other.value, other.rank) {
            *self = other;
        }
    }
}

/// How often a rule is broken, and where first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Breach {
    pub count: u64,
    pub rank: u32,
}

/// What one kernel did on some inputs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    pub ulp: Peak,
    pub step_back: Peak,
    pub absolute: f64,
    pub breaches: BTreeMap<Fault, Breach>,
    ulp_sum: u128,
    /// The largest error in each bin of inputs, if a plot needs it.
    pub profile: BTreeMap<u32, f64>,
}

impl Tally {
    pub fn add_to_profile(&mut self, bin: u32, ulp: f64) {
        let known = self.profile.entry(bin).or_default();
        *known = known.max(ulp);
    }

    pub fn add_to_sum(&mut self, ulp: f64) {
        self.ulp_sum = self.ulp_sum.saturating_add((ulp * SUM_SCALE) as u128);
    }

    pub fn ulp_sum(&self) -> f64 {
        self.ulp_sum as f64 / SUM_SCALE
    }

    pub fn add_breach(&mut self, fault: Fault, breach: Breach) {
        let known = self.breaches.entry(fault).or_insert(Breach { count: 0, ..breach });
        *known = Breach { count: known.count + breach.count, rank: known.rank.min(breach.rank) };
    }

    pub fn merge(&mut self, other: &Self) {
        self.ulp.merge(other.ulp);
        self.step_back.merge(other.step_back);
        self.absolute = self.absolute.max(other.absolute);
        self.ulp_sum = self.ulp_sum.saturating_add(other.ulp_sum);
        other.breaches.iter().for_each(|(&fault, &breach)| self.add_breach(fault, breach));
        other.profile.iter().for_each(|(&bin, &ulp)| self.add_to_profile(bin, ulp));
    }
}

/// For each kernel, the first one that has given the same results so far.
#[derive(Clone, Debug, PartialEq)]
pub struct Twins(pub Vec<usize>);

impl Twins {
    /// Parts the twins that have different `labels`.
    pub fn split(&mut self, labels: &[usize]) {
        if self.0.iter().zip(labels).any(|(&twin, &label)| labels[twin] != label) {
            let key = |kernel: usize| (self.0[kernel], labels[kernel]);
            let first_twin =
                |kernel| (0..kernel).find(|&other| key(other) == key(kernel)).unwrap_or(kernel);
            self.0 = (0..labels.len()).map(first_twin).collect();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn twins_once_parted_stay_apart() {
        let mut twins = Twins(vec![0; 5]);
        twins.split(&[0, 1, 0, 1, 1]);
        twins.split(&[0, 0, 0, 1, 1]);
        twins.split(&[0; 5]);
        assert_eq!(twins.0, [0, 1, 0, 3, 3]);
    }
}
