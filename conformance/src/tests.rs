//! The runner itself, on wheels made up here.

use std::io::{Cursor, Write};

use anyhow::Result;
use prost::Message;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::onnx::{Graph, Model, Node, StoredTensor, Type};
use crate::wheel::{CASES, Wheel};

/// The report on a wheel with one case of one element, and whether the run succeeded.
fn run(operator: &str, data_type: i32, x: f32, expected: f32) -> Result<(String, bool)> {
    let node = Node { inputs: vec!["x".into()], operator: operator.into(), attributes: vec![] };
    let tensor = |name: &str, value: f32| {
        let raw_data = value.to_le_bytes().into();
        StoredTensor { dims: vec![1], data_type, name: name.into(), raw_data }.encode_to_vec()
    };
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (file, bytes) in [
        ("model.onnx", Model { graph: Graph { nodes: vec![node] } }.encode_to_vec()),
        ("test_data_set_0/input_0.pb", tensor("x", x)),
        ("test_data_set_0/output_0.pb", tensor("y", expected)),
        ("test_data_set_0/output_1.pb", tensor("Mean", 7.0)),
    ] {
        zip.start_file(format!("{CASES}test_one/{file}"), SimpleFileOptions::default())?;
        zip.write_all(&bytes)?;
    }
    let mut text = Vec::new();
    let outcome = crate::report(&crate::run_cases(Wheel::new(zip.finish()?)?)?, &mut text);
    Ok((String::from_utf8(text)?, outcome.is_ok()))
}

#[test]
fn a_case_passes_only_within_the_tolerance() -> Result<()> {
    let (nan, inf) = (f32::NAN, f32::INFINITY);
    let close = [(1.0, 1.0009), (-1.0, 9e-8), (nan, nan), (inf, inf)];
    let far = [(1.0, 1.0011), (-1.0, 2e-7), (nan, 1.0), (1.0, nan), (1.0, inf), (inf, 1.0)];
    for (pairs, passes, totals) in
        [(&close[..], true, "1 passed, 0 failed"), (&far[..], false, "0 passed, 1 failed")]
    {
        for &(x, expected) in pairs {
            let (text, succeeded) = run("Relu", Type::F32 as i32, x, expected)?;
            assert!(succeeded == passes && text.contains(totals), "{x}, {expected}: {text}");
        }
    }
    Ok(())
}

#[test]
fn outputs_that_are_not_compared_are_named() -> Result<()> {
    let (text, succeeded) = run("Relu", Type::F32 as i32, 1.0, 1.0)?;
    assert!(succeeded && text.contains("not compared: Mean"), "{text}");
    Ok(())
}

#[test]
fn an_unreadable_case_fails() -> Result<()> {
    let (text, succeeded) = run("Relu", 11, 1.0, 1.0)?;
    assert!(!succeeded && text.contains("element type 11") && text.contains("1 failed"), "{text}");
    Ok(())
}

#[test]
fn a_run_without_cases_fails() -> Result<()> {
    let (text, succeeded) = run("Abs", Type::F32 as i32, 1.0, 1.0)?;
    assert!(!succeeded && text.contains("0 passed, 0 failed"), "{text}");
    Ok(())
}
