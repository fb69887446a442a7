//! The few fields of ONNX's protobuf messages that a case needs.

use anyhow::{Result, bail, ensure};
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
}

pub struct Tensor {
    pub name: String,
    pub dims: Vec<usize>,
    pub element: Type,
    /// Exact, for either type.
    pub values: Vec<f32>,
}

impl Tensor {
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let StoredTensor { dims, data_type, name, raw_data } = StoredTensor::decode(bytes)?;
        let (element, values): (_, Vec<f32>) = if data_type == Type::F32 as i32 {
            (Type::F32, raw_data.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect())
        } else if data_type == Type::I8 as i32 {
            (Type::I8, raw_data.iter().map(|byte| byte.cast_signed().into()).collect())
        } else {
            bail!("the runner cannot read `{name}`, of ONNX's element type {data_type}");
        };
        let dims: Vec<usize> = dims.into_iter().map(usize::try_from).collect::<Result<_, _>>()?;
        ensure!(values.len() == dims.iter().product(), "`{name}` does not fill its shape {dims:?}");
        Ok(Self { name, dims, element, values })
    }
}
