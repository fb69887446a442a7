//! Charts, as SVG text.

use std::ops::Range;

use anyhow::Result;
use plotters::prelude::*;

const FONT: &str = "sans-serif";
const COLOURS: [RGBColor; 6] = [
    RGBColor(46, 110, 180),
    RGBColor(230, 126, 34),
    RGBColor(39, 150, 96),
    RGBColor(190, 50, 60),
    RGBColor(130, 90, 170),
    RGBColor(90, 90, 90),
];

pub struct Bar {
    pub label: String,
    pub value: f64,
    pub marked: bool,
}

pub struct Line {
    pub label: String,
    pub points: Vec<(f64, f64)>,
}

/// One chart of [`lines`].
pub struct Panel {
    pub title: String,
    pub x: Range<f64>,
    pub y_unit: &'static str,
    pub lines: Vec<Line>,
}

/// Horizontal bars, from the top down.
pub fn bars(title: &str, unit: &str, bars: &[Bar]) -> Result<String> {
    let label_width = 7 * bars.iter().map(|bar| bar.label.len()).max().unwrap_or(0) as u32 + 20;
    let longest = bars.iter().map(|bar| bar.value).fold(f64::MIN_POSITIVE, f64::max);
    let mut svg = String::new();
    {
        let size = (label_width + 560, 18 * bars.len() as u32 + 100);
        let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        area.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&area)
            .caption(title, (FONT, 18))
            .margin(10)
            .margin_left(label_width)
            .x_label_area_size(40)
            .build_cartesian_2d(0.0..longest * 1.1, bars.len() as f64..0.0)?;
        chart
            .configure_mesh()
            .disable_y_mesh()
            .max_light_lines(0)
            .x_desc(unit)
            .label_style((FONT, 14))
            .draw()?;
        for (row, bar) in bars.iter().enumerate() {
            let top = row as f64;
            let colour = COLOURS[usize::from(bar.marked)].filled();
            chart.draw_series([Rectangle::new(
                [(0.0, top + 0.15), (bar.value, top + 0.85)],
                colour,
            )])?;
            let (end, y) = chart.backend_coord(&(bar.value, top + 0.2));
            area.draw(&Text::new(bar.label.as_str(), (10, y), (FONT, 14)))?;
            area.draw(&Text::new(format!("{:.2}", bar.value), (end + 4, y), (FONT, 14)))?;
        }
        area.present()?;
    }
    Ok(svg)
}

/// Line charts, one under another, each with its legend beside it.
pub fn lines(x_unit: &str, panels: &[Panel]) -> Result<String> {
    const LEGEND_ROW: usize = 16;
    let most_lines = panels.iter().map(|panel| panel.lines.len()).max().unwrap_or(0);
    let height = (LEGEND_ROW * most_lines + 60).max(280) * panels.len();
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, (1000, height as u32)).into_drawing_area();
        area.fill(&WHITE)?;
        for (panel, area) in panels.iter().zip(area.split_evenly((panels.len(), 1))) {
            let (area, legend) = area.split_horizontally(700);
            let highest = panel
                .lines
                .iter()
                .flat_map(|line| &line.points)
                .map(|point| point.1)
                .fold(0.5, f64::max);
            let mut chart = ChartBuilder::on(&area)
                .caption(&panel.title, (FONT, 18))
                .margin(10)
                .x_label_area_size(40)
                .y_label_area_size(55)
                .build_cartesian_2d(panel.x.clone(), 0.0..highest * 1.05)?;
            chart
                .configure_mesh()
                .max_light_lines(0)
                .x_desc(x_unit)
                .y_desc(panel.y_unit)
                .label_style((FONT, 14))
                .draw()?;
            for (row, (line, colour)) in panel.lines.iter().zip(COLOURS.iter().cycle()).enumerate()
            {
                chart.draw_series(LineSeries::new(line.points.iter().copied(), colour))?;
                let style = (FONT, 14).into_font().color(colour);
                legend.draw(&Text::new(
                    line.label.as_str(),
                    (0, (40 + LEGEND_ROW * row) as i32),
                    style,
                ))?;
            }
        }
        area.present()?;
    }
    Ok(svg)
}
