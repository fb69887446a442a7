//! One library's way to compute a case, and how one sample of it is timed.

use std::arch::x86_64::_mm256_zeroupper;
use std::hint::black_box;
use std::sync::LazyLock;
use std::time::Instant;

/// A sample covers at least this many elements, so that the clock's cost and grain are small.
const SAMPLE_LEN: usize = 32_768;
/// The most that one timed pass in place covers when it takes several calls.
const PASS_LEN: usize = 4096;

/// From this length, no sample fits between two interruptions on a busy machine.
const LONG_LEN: usize = 1 << 20;

/// The nanoseconds that timing nothing takes.
static CLOCK_COST: LazyLock<f64> = LazyLock::new(|| {
    let mut costs: Vec<f64> = (0..1000).map(|_| nanoseconds(|| {})).collect();
    costs.sort_by(f64::total_cmp);
    costs[..500].iter().sum::<f64>() / 500.0
});

fn nanoseconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e9
}

/// The thread's own time. It costs more to read, but leaves out the turns of other processes.
fn thread_nanoseconds(work: impl FnOnce()) -> f64 {
    let now = || {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is writable.
        assert_eq!(unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) }, 0);
        time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
    };
    let start = now();
    work();
    now() - start
}

fn time(len: usize, work: impl FnOnce()) -> f64 {
    // tract's assembly leaves the upper halves of the vector registers in use. Each switch between
    // SSE and AVX code then stalls, which makes a plain loop over `expf` 40 times slower.
    assert!(is_x86_feature_detected!("avx"));
    // SAFETY: this CPU has AVX.
    unsafe { _mm256_zeroupper() };
    if len >= LONG_LEN { thread_nanoseconds(work) } else { nanoseconds(work) - *CLOCK_COST }
}

/// Nanoseconds per element. `run` is told how many calls to make, each of `len` elements.
pub fn sample_calls(len: usize, run: impl FnOnce(usize)) -> f64 {
    let calls = SAMPLE_LEN.div_ceil(len);
    time(len, || run(calls)) / (calls * len) as f64
}

pub type Repeated<X, Y = X> = Box<dyn FnMut(&[X], &mut [Y], usize)>;
type Chunked<T> = Box<dyn FnMut(&mut [T], usize)>;

/// The loop over calls is inside the box, so that a call costs what it costs a user.
pub enum Contender<T> {
    Copying(Repeated<T>),
    InPlace(Chunked<T>),
}

impl<T: Copy> Contender<T> {
    pub fn copying(mut call: impl FnMut(&[T], &mut [T]) + 'static) -> Self {
        Self::Copying(Box::new(move |x, y, calls| {
            let (x, y) = black_box((x, y));
            for _ in 0..calls {
                call(x, y);
                black_box(());
            }
        }))
    }

    pub fn in_place(mut call: impl FnMut(&mut [T]) + 'static) -> Self {
        Self::InPlace(Box::new(move |values, len| values.chunks_mut(len).for_each(&mut call)))
    }

    /// The length of output that inputs of `len` elements need.
    pub fn room_for(len: usize) -> usize {
        (PASS_LEN / len).max(1) * len
    }

    /// Nanoseconds per element. The results for `x` are left at the start of `room`.
    pub fn sample(&mut self, x: &[T], room: &mut [T]) -> f64 {
        match self {
            Self::Copying(run) => {
                let y = &mut room[..x.len()];
                sample_calls(x.len(), |calls| run(x, y, calls))
            }
            // Repeated calls would drift to a fixed point, so each gets a fresh copy, made untimed.
            Self::InPlace(run) => {
                let passes = SAMPLE_LEN.div_ceil(room.len());
                let mut total = 0.0;
                for _ in 0..passes {
                    room.chunks_mut(x.len()).for_each(|copy| copy.copy_from_slice(x));
                    total += time(x.len(), || run(room, x.len()));
                }
                total / (passes * room.len()) as f64
            }
        }
    }
}
