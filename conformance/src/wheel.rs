//! Reads node test cases out of the `onnx` wheel.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Seek};

use anyhow::{Context, Result, ensure};
use prost::Message;
use zip::ZipArchive;

use crate::onnx::{Model, Node, Tensor};

pub const CASES: &str = "onnx/backend/test/data/node/";

/// One operator, its inputs and the first output that ONNX expects.
pub struct Case {
    pub node: Node,
    pub inputs: Vec<Tensor>,
    pub expected: Tensor,
    /// The names of its other outputs, which actkern does not give.
    pub unchecked: Vec<String>,
}

impl Case {
    /// The node's input at this position, unless it is left out.
    pub fn input(&self, position: usize) -> Result<Option<&Tensor>> {
        let name = self.node.inputs.get(position).filter(|name| !name.is_empty());
        name.map(|name| {
            let tensor = self.inputs.iter().find(|tensor| tensor.name == *name);
            tensor.with_context(|| format!("there is no data for the input `{name}`"))
        })
        .transpose()
    }

    pub fn required_input(&self, position: usize) -> Result<&Tensor> {
        self.input(position)?.with_context(|| format!("input {position} is left out"))
    }

    /// The values of the first `N` inputs.
    pub fn values<const N: usize>(&self) -> Result<[&[f32]; N]> {
        let mut all = [&[][..]; N];
        for (position, values) in all.iter_mut().enumerate() {
            *values = &self.required_input(position)?.values;
        }
        Ok(all)
    }

    /// The first input's dimensions from the node's `axis` on, of which there is at least one.
    pub fn dims_from_axis(&self) -> Result<&[usize]> {
        let (dims, axis) = (&self.required_input(0)?.dims, self.node.int("axis", -1));
        let from_start = usize::try_from(if axis < 0 { axis + dims.len() as i64 } else { axis });
        let axis = from_start.ok().filter(|&axis| axis < dims.len());
        Ok(&dims[axis.context("the axis is out of range")?..])
    }
}

pub struct Wheel<R> {
    archive: ZipArchive<R>,
    /// The files in each case's folder.
    files: BTreeMap<String, BTreeSet<String>>,
}

impl<R: Read + Seek> Wheel<R> {
    pub fn new(reader: R) -> Result<Self> {
        let archive = ZipArchive::new(reader)?;
        let mut files = BTreeMap::<_, BTreeSet<_>>::new();
        for path in archive.file_names() {
            let path = path?;
            if let Some((case, file)) = path.strip_prefix(CASES).and_then(|p| p.split_once('/'))
                && !file.is_empty()
                && !file.ends_with('/')
            {
                files.entry(case.to_owned()).or_default().insert(file.to_owned());
            }
        }
        Ok(Self { archive, files })
    }

    pub fn case_names(&self) -> Vec<String> {
        self.files.keys().cloned().collect()
    }

    /// The case's node, if it has only one.
    pub fn only_node(&mut self, case: &str) -> Result<Option<Node>> {
        let model = Model::decode(&self.read(case, "model.onnx")?[..])
            .with_context(|| format!("cannot decode the model of {case}"))?;
        Ok(<[Node; 1]>::try_from(model.graph.nodes).ok().map(|[node]| node))
    }

    pub fn case(&mut self, name: &str, node: Node) -> Result<Case> {
        let (mut inputs, mut expected, mut unchecked) = (Vec::new(), None, Vec::new());
        for file in self.files[name].clone() {
            if file.starts_with("test_data_set_0/input_") {
                inputs.push(Tensor::decode(&self.read(name, &file)?)?);
            } else if file == "test_data_set_0/output_0.pb" {
                expected = Some(Tensor::decode(&self.read(name, &file)?)?);
            } else if file.starts_with("test_data_set_0/output_") {
                unchecked.push(Tensor::decode(&self.read(name, &file)?)?.name);
            } else {
                // It could hold more data, or tolerances of the case's own.
                ensure!(file == "model.onnx", "the runner would ignore {file}");
            }
        }
        Ok(Case {
            node,
            inputs,
            expected: expected.context("there is no expected output")?,
            unchecked,
        })
    }

    fn read(&mut self, case: &str, file: &str) -> Result<Vec<u8>> {
        let (path, mut bytes) = (format!("{CASES}{case}/{file}"), Vec::new());
        let context = || format!("cannot read {path}");
        self.archive
            .by_name(&path)
            .with_context(context)?
            .read_to_end(&mut bytes)
            .with_context(context)?;
        Ok(bytes)
    }
}
