//! A bar for each op's speed relative to XNNPACK.

use anyhow::{Context, Result};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::groups::{GROUPS, Group};
use super::{find, label};
use crate::CACHED;
use crate::compare::Comparison;
use crate::peer::Peer;

const FASTER: RGBColor = RGBColor(0x1f, 0x77, 0xb4);
const SLOWER: RGBColor = RGBColor(0xe0, 0x70, 0x10);
const WIDTH: i32 = 680;
const LABELS: i32 = 170;
const TITLE: i32 = 44;
const ROW: i32 = 21;

pub fn svg(all: &[Comparison]) -> Result<String> {
    let mut bars = Vec::new();
    for (case, tier) in GROUPS.iter().flat_map(Group::members) {
        let row = find(all, case, CACHED);
        let speed = row.and_then(|row| row.speed(tier, Peer::Xnnpack));
        bars.push((label(case, tier), speed.with_context(|| format!("no ratio for {case}"))?));
    }
    let longest = bars.iter().map(|(_, speed)| *speed).fold(1.0, f64::max);
    let across = |speed: f64| LABELS + (speed / longest * f64::from(WIDTH - LABELS - 60)) as i32;
    let bottom = TITLE + ROW * bars.len() as i32;
    let font = |size, side| TextStyle::from(("sans-serif", size)).pos(Pos::new(side, VPos::Center));

    let mut text = String::new();
    let area =
        SVGBackend::with_string(&mut text, (WIDTH as u32, bottom as u32 + 30)).into_drawing_area();
    area.fill(&WHITE)?;
    let title = "Speed relative to XNNPACK at 4,096 elements (longer is faster)";
    area.draw_text(title, &font(19, HPos::Center), (WIDTH / 2, TITLE / 2))?;
    for (top, (name, speed)) in (TITLE..).step_by(ROW as usize).zip(bars) {
        let (middle, colour) = (top + ROW / 2, if speed < 1.0 { SLOWER } else { FASTER });
        area.draw(&Rectangle::new(
            [(LABELS, top + 3), (across(speed), top + ROW - 3)],
            colour.filled(),
        ))?;
        area.draw_text(&name, &font(15, HPos::Right), (LABELS - 8, middle))?;
        area.draw_text(
            &format!("{speed:.2}"),
            &font(15, HPos::Left),
            (across(speed.max(1.0)) + 6, middle),
        )?;
    }
    area.draw(&PathElement::new([(across(1.0), TITLE), (across(1.0), bottom + 4)], BLACK))?;
    area.draw_text("XNNPACK", &font(15, HPos::Center), (across(1.0), bottom + 16))?;
    area.present()?;
    drop(area);
    Ok(text)
}
