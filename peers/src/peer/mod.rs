//! The libraries, and which of them compute each case.

mod libmvec;
pub mod onednn;
pub mod ours;
mod rten;
mod tract;
pub mod xnnpack;

use std::path::Path;

use actkern_harness::floats::Float;
use actkern_harness::form::Form;
use actkern_harness::plain::PlainLoop;
use anyhow::{Context, Result};
use clap::ValueEnum;
use half::{bf16, f16};

use crate::case::{self, Case};
use crate::contender::Contender;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Peer {
    #[value(skip)]
    Actkern,
    #[value(skip)]
    ActkernFast,
    Xnnpack,
    Onednn,
    Rten,
    Tract,
    Libmvec,
    Plain,
    Memcpy,
}

impl Peer {
    pub const ALL: [Self; 9] = {
        use Peer::*;
        [Actkern, ActkernFast, Xnnpack, Onednn, Rten, Tract, Libmvec, Plain, Memcpy]
    };

    pub fn name(self) -> &'static str {
        match self {
            Self::Actkern => "actkern",
            Self::ActkernFast => "actkern fast",
            Self::Xnnpack => "XNNPACK",
            Self::Onednn => "oneDNN",
            Self::Rten => "rten-vecmath",
            Self::Tract => "tract-linalg",
            Self::Libmvec => "libmvec",
            Self::Plain => "plain loop",
            Self::Memcpy => "memcpy",
        }
    }

    pub fn is_ours(self) -> bool {
        matches!(self, Self::Actkern | Self::ActkernFast)
    }
}

pub type Lineup<T> = Vec<(Peer, Contender<T>)>;

/// The peers that are loaded at run time.
pub struct Libraries {
    onednn: Option<onednn::Onednn>,
    pub xnnpack: xnnpack::Xnnpack,
    libmvec: libmvec::Libmvec,
}

impl Libraries {
    pub fn open(xnnpack: &Path, onednn: Option<&Path>) -> Result<Self> {
        Ok(Self {
            // It comes first, as it brings a newer libstdc++ than XNNPACK may find.
            onednn: onednn.map(onednn::Onednn::open).transpose()?,
            xnnpack: xnnpack::Xnnpack::open(xnnpack)?,
            libmvec: libmvec::Libmvec::open()?,
        })
    }

    pub fn onednn(&self) -> Result<&onednn::Onednn> {
        self.onednn.as_ref().context(
            "the engine's cases are timed against oneDNN, which takes micromamba to install; \
             put that on PATH, or pass `--only peers,cliffs`",
        )
    }

    pub fn for_f32(&self, case: Case, len: usize) -> Result<Lineup<f32>> {
        let others = [
            (Peer::Xnnpack, self.xnnpack.contender(case, len)?),
            (Peer::Onednn, self.of_onednn(case, len)?),
            (Peer::Rten, rten::contender(case, len)),
            (Peer::Tract, tract::for_f32(case, len)),
            (Peer::Libmvec, self.libmvec.contender(case)),
            (Peer::Plain, Some(plain(case, len))),
        ];
        Ok(lineup(ours::lineup(case, len), others))
    }

    pub fn for_f16(&self, case: Case, len: usize) -> Result<Lineup<f16>> {
        let others = [
            (Peer::Xnnpack, self.xnnpack.contender(case, len)?),
            (Peer::Tract, tract::for_f16(case)),
            (Peer::Plain, Some(plain(case, len))),
        ];
        Ok(lineup(ours::lineup(case, len), others))
    }

    pub fn for_bf16(&self, case: Case, len: usize) -> Result<Lineup<bf16>> {
        let others =
            [(Peer::Onednn, self.of_onednn(case, len)?), (Peer::Plain, Some(plain(case, len)))];
        Ok(lineup(ours::lineup(case, len), others))
    }

    /// Its reference implementations are left out, as no engine would use them.
    fn of_onednn<T: Float>(&self, case: Case, len: usize) -> Result<Option<Contender<T>>> {
        let (Some(onednn), Some(function)) = (&self.onednn, onednn::Function::of(case)) else {
            return Ok(None);
        };
        let cols = if case.op == "softmax" { case::softmax_cols(len) } else { len };
        let primitive =
            onednn.function(function, len / cols, cols)?.filter(|own| !own.is_reference());
        Ok(primitive.map(|mut primitive| Contender::copying(move |x, y| primitive.run(x, y))))
    }

    pub fn for_u8(&self, case: Case, len: usize) -> Result<Lineup<u8>> {
        let table = case::table();
        let plain = Contender::copying(move |x: &[u8], y| {
            y.iter_mut().zip(x).for_each(|(y, &x)| *y = table[usize::from(x)]);
        });
        let others = [
            (Peer::Xnnpack, self.xnnpack.contender(case, len)?),
            (Peer::Tract, tract::for_u8()),
            (Peer::Plain, Some(plain)),
        ];
        Ok(lineup(vec![(Peer::Actkern, ours::table()?)], others))
    }
}

fn lineup<T: Copy>(
    mut ours: Lineup<T>,
    others: impl IntoIterator<Item = (Peer, Option<Contender<T>>)>,
) -> Lineup<T> {
    ours.extend(others.into_iter().filter_map(|(peer, contender)| Some((peer, contender?))));
    ours.push((Peer::Memcpy, Contender::copying(|x, y| y.copy_from_slice(x))));
    ours
}

fn plain<T: Float>(case: Case, len: usize) -> Contender<T> {
    if let Some(op) = case.info() {
        let plain = PlainLoop::new(op, Form::Plain, op.example);
        return Contender::copying(move |x, y| plain.run(x, &[], y));
    }
    let cols = case::softmax_cols(len);
    Contender::copying(move |x: &[T], y| {
        for (x, y) in x.chunks(cols).zip(y.chunks_mut(cols)) {
            let max = x.iter().map(|x| x.widen()).fold(f32::NEG_INFINITY, f32::max);
            y.iter_mut().zip(x).for_each(|(y, x)| *y = T::narrow((x.widen() - max).exp()));
            let sum: f32 = y.iter().map(|y| y.widen()).sum();
            y.iter_mut().for_each(|y| *y = T::narrow(y.widen() / sum));
        }
    })
}
