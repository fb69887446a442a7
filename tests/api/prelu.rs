//! PReLU in each layout.

use actkern::{Error, Isa, Layout, Prelu};
use actkern_harness::floats::Float;
use libtest_mimic::Trial;

use crate::samples::{for_each_dtype, patterns, uniform, untouched};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        channels_first,
        channels_last,
        blocked,
        a_slope_that_is_not_finite_leaves_positive_values,
        an_empty_tensor_fits_only_an_empty_slice,
        bad_shapes_are_refused_before_any_write,
    ]
}

/// Checks a batch of two, with a slope for each channel and with a shared one.
fn check<T: Float>(
    layout: Layout,
    channels: usize,
    tensor_len: usize,
    channel_of: &dyn Fn(usize) -> usize,
) {
    let x = uniform::<T>(1, 2 * tensor_len, 9.0);
    for slopes in [uniform::<T>(2, channels, 3.0), vec![T::narrow(-0.3)]] {
        let expected = x.iter().enumerate().map(|(i, &x)| match channel_of(i % tensor_len) {
            channel if channel < channels && x.widen() < 0.0 => {
                T::nearest(x.to_double() * slopes[channel % slopes.len()].to_double())
            }
            _ => x,
        });
        let prelu = Prelu::new(&slopes, layout).unwrap();
        let (mut y, mut in_place) = (untouched(x.len()), x.clone());
        prelu.apply(&x, &mut y).unwrap();
        prelu.apply_in_place(&mut in_place).unwrap();
        let expected = patterns(&expected.collect::<Vec<_>>());
        assert_eq!(patterns(&y), expected, "{layout:?}");
        assert_eq!(patterns(&in_place), expected, "{layout:?}");
        for isa in Isa::all() {
            let capped = prelu.with_isa(isa);
            assert_eq!(capped.is_ok(), isa.is_supported(), "{isa}");
            if let Ok(capped) = capped {
                y = untouched(x.len());
                capped.apply(&x, &mut y).unwrap();
                assert_eq!(patterns(&y), expected, "{layout:?} on {isa}");
            }
        }
    }
}

fn channels_first() {
    for (channels, positions) in
        [(1, 1), (9, 1), (300, 2), (70, 9), (20, 31), (3, 32), (5, 49), (2, 600)]
    {
        let layout = Layout::ChannelsFirst { channels, positions };
        for_each_dtype!(check(layout, channels, channels * positions, &|i| i / positions));
    }
}

fn channels_last() {
    for (channels, positions) in [(1, 5), (3, 1), (3, 400), (17, 49), (64, 9), (257, 2), (600, 1)] {
        for_each_dtype!(check(
            Layout::ChannelsLast { channels },
            channels,
            channels * positions,
            &|i| i % channels
        ));
    }
}

fn blocked() {
    for block in [4, 8, 16] {
        for (channels, positions) in [(1, 3), (3, 49), (16, 1), (19, 7), (5, 140)] {
            let (layout, plane) =
                (Layout::Blocked { channels, positions, block }, positions * block);
            for_each_dtype!(check(layout, channels, channels.div_ceil(block) * plane, &|i| i
                / plane
                * block
                + i % block));
        }
    }
}

fn a_slope_that_is_not_finite_leaves_positive_values() {
    for positions in [2, 64] {
        let mut x = [-1.0_f32, 2.0].repeat(positions);
        let layout = Layout::ChannelsFirst { channels: 2, positions };
        Prelu::new(&[f32::NAN, f32::INFINITY], layout).unwrap().apply_in_place(&mut x).unwrap();
        assert!(x[0].is_nan());
        assert_eq!([x[1], x[positions], x[positions + 1]], [2.0, f32::NEG_INFINITY, 2.0]);
    }
}

fn an_empty_tensor_fits_only_an_empty_slice() {
    let prelu =
        Prelu::new(&[0.5_f32], Layout::ChannelsFirst { channels: 1, positions: 0 }).unwrap();
    assert_eq!(prelu.apply_in_place(&mut []), Ok(()));
    let blocked = Prelu::new(&[0.5_f32], Layout::Blocked { channels: 1, positions: 0, block: 4 });
    for prelu in [prelu, blocked.unwrap()] {
        let refusal = prelu.apply_in_place(&mut [1.0]);
        assert!(matches!(refusal, Err(Error::PartialRow { len: 1, cols: 0, .. })));
    }
}

fn bad_shapes_are_refused_before_any_write() {
    let refusal = |layout| Prelu::new(&[0.5_f32; 3], layout).unwrap_err();
    assert_eq!(
        refusal(Layout::ChannelsLast { channels: 5 }).to_string(),
        "there are 3 slopes for 5 channels"
    );
    assert_eq!(
        refusal(Layout::ChannelsFirst { channels: 3, positions: usize::MAX }),
        Error::ShapeOverflow
    );
    assert_eq!(
        refusal(Layout::Blocked { channels: 3, positions: 1, block: 5 }).to_string(),
        "a block has 4, 8 or 16 channels, not 5"
    );

    let mut y = untouched::<f32>(7);
    let prelu =
        Prelu::new(&[0.5_f32; 3], Layout::ChannelsFirst { channels: 3, positions: 2 }).unwrap();
    assert!(matches!(
        prelu.apply(&[-1.0; 7], &mut y),
        Err(Error::PartialRow { len: 7, cols: 6, .. })
    ));
    assert_eq!(y, untouched::<f32>(7));
}
