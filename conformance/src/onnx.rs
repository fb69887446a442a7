//! The few fields of ONNX's protobuf messages that a case needs.

use anyhow::{Result, bail, ensure};
use half::{bf16, f16};
use prost::Message;

#[derive(Clone, Message)]
pub struct Model {
    #[prost(message, required, tag = "7")]
    pub graph: Graph,
}

#[derive(Clone, Message)]
pub struct Graph {
    #[prost(message, repeated, tag = "1")]
    pub nodes: Vec<Node>,
}

#[derive(Clone, Message)]
pub struct Node {
    /// An empty name stands for an optional input that is left out.
    #[prost(string, repeated, tag = "1")]
    pub inputs: Vec<String>,
    #[prost(string, tag = "4")]
    pub operator: String,
    #[prost(message, repeated, tag = "5")]
    pub attributes: Vec<Attribute>,
}

impl Node {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    pub fn float(&self, name: &str, default: f32) -> f32 {
        self.attribute(name).map_or(default, |attribute| attribute.float)
    }

    pub fn int(&self, name: &str, default: i64) -> i64 {
        self.attribute(name).map_or(default, |attribute| attribute.int)
    }
}

#[derive(Clone, Message)]
pub struct Attribute {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(float, tag = "2")]
    pub float: f32,
    #[prost(int64, tag = "3")]
    pub int: i64,
    #[prost(bytes = "vec", tag = "4")]
    pub text: Vec<u8>,
}

#[derive(Clone, Message)]
pub struct StoredTensor {
    #[prost(int64, repeated, tag = "1")]
    pub dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub data_type: i32,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(bytes = "vec", tag = "9")]
    pub raw_data: Vec<u8>,
}

/// The element types that the cases of these operators have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    F32 = 1,
    I8 = 3,
    I64 = 7,
    Bool = 9,
    F16 = 10,
    Bf16 = 16,
}

pub struct Tensor {
    pub name: String,
    pub dims: Vec<usize>,
    pub element: Type,
    /// Exact, as the only 64-bit integers are short lengths.
    pub values: Vec<f32>,
}

impl Tensor {
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let StoredTensor { dims, data_type, name, raw_data } = StoredTensor::decode(bytes)?;
        let types = [Type::F32, Type::I8, Type::I64, Type::Bool, Type::F16, Type::Bf16];
        let Some(element) = types.into_iter().find(|&element| element as i32 == data_type) else {
            bail!("the runner cannot read `{name}`, of ONNX's element type {data_type}");
        };
        let values = match element {
            Type::F32 => read(&raw_data, f32::from_le_bytes),
            Type::I8 | Type::Bool => read(&raw_data, |bytes| i8::from_le_bytes(bytes).into()),
            Type::I64 => read(&raw_data, |bytes| i64::from_le_bytes(bytes) as f32),
            Type::F16 => read(&raw_data, |bytes| f16::from_le_bytes(bytes).into()),
            Type::Bf16 => read(&raw_data, |bytes| bf16::from_le_bytes(bytes).into()),
        };
        let dims: Vec<usize> = dims.into_iter().map(usize::try_from).collect::<Result<_, _>>()?;
        ensure!(values.len() == dims.iter().product(), "`{name}` does not fill its shape {dims:?}");
        Ok(Self { name, dims, element, values })
    }
}

fn read<const SIZE: usize>(bytes: &[u8], value: fn([u8; SIZE]) -> f32) -> Vec<f32> {
    bytes.as_chunks().0.iter().copied().map(value).collect()
}
