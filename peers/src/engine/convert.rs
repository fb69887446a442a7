//! Conversions, against XNNPACK's and against a copy.

use actkern_harness::floats::Float;
use anyhow::Result;
use half::{bf16, f16};

use super::side::{ABSENT, Output, input, padded_input};
use super::{Job, Race, Row, exact};
use crate::CACHED;
use crate::case::Value;

pub fn jobs() -> Vec<Job> {
    vec![
        Job::new("convert f32 to f16", convert::<f32, f16>),
        Job::new("convert f16 to f32", convert::<f16, f32>),
        Job::new("convert f32 to bf16", convert::<f32, bf16>),
        Job::new("convert bf16 to f32", convert::<bf16, f32>),
    ]
}

fn convert<X: Value + Float, Y: Value + Float>(race: &Race) -> Result<Vec<Row>> {
    let (x, y) = (&padded_input::<X>(CACHED, 1)[..CACHED], Output::<Y>::new(CACHED));
    let exact = exact::widened(x);
    let xnnpack = match race.libraries.xnnpack.convert(CACHED)? {
        Some(mut run) => y.looping(&exact, move |y, calls| run(x, y, calls)),
        None => Err(ABSENT),
    };
    let (wide, copy) = (input::<f32>(CACHED, 1), Output::new(CACHED));
    let copy = copy.side(&exact::widened(&wide), |y| y.copy_from_slice(&wide));
    let ours = y.side(&exact, |y| actkern::convert(x, y));
    race.run(ours, [("XNNPACK", xnnpack), ("memcpy of the f32", copy)])
}
