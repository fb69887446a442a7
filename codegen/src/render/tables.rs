//! The files that list kernels: the root module, the dispatch tables, and the test and bench cases.

use std::collections::BTreeSet;

use serde::Serialize;

use super::module::{Module, Row, module_cfg, module_name};
use super::{Job, Renderer, bytes};
use crate::error::Result;
use crate::lower::f32_literal;
use crate::plan::DispatchTable;
use crate::spec::kinds::{DType, Form};
use crate::spec::op::Op;

#[derive(Serialize)]
struct Lists<'a> {
    version: &'static str,
    modules: Vec<ModuleList<'a>>,
    ops: Vec<OpName<'a>>,
    /// The modules of float kernels, in the order of a table's rows.
    ranked: Vec<Ranked>,
    tables: Vec<Table>,
    byte_arithmetic: Vec<bytes::Arithmetic>,
    benches: Vec<Bench<'a>>,
}

#[derive(Serialize)]
pub struct ModuleList<'a> {
    pub name: String,
    pub cfg: Option<String>,
    pub rows: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Ranked {
    name: String,
    cfg: Option<String>,
}

#[derive(Serialize)]
struct OpName<'a> {
    name: &'a str,
    type_name: String,
    has_second: bool,
}

#[derive(Serialize)]
pub struct Table {
    pub name: String,
    pub is_half: bool,
    pub rows: Vec<TableRow>,
}

#[derive(Serialize)]
pub struct TableRow {
    pub cfg: Option<String>,
    pub path: String,
}

#[derive(Serialize)]
struct Bench<'a> {
    dtype: &'static str,
    /// The op at its example parameters.
    op: String,
    kernels: BTreeSet<&'a str>,
}

pub fn render<'a>(
    job: &Job<'a>,
    modules: &[Module<'a>],
    bytes: bytes::Lists<'a>,
    renderer: &mut Renderer,
) -> Result<()> {
    let ops = job.specs.ops.iter().filter(|op| op.pass.is_none());
    let plain_ops = ops.clone().filter(|op| op.forms[0] == Form::Plain);
    let lists = Lists {
        version: env!("CARGO_PKG_VERSION"),
        modules: modules.iter().map(module_list).chain(bytes.modules).collect(),
        ops: ops
            .map(|op| OpName {
                name: &op.name.value,
                type_name: op.type_name(),
                has_second: op.forms[0] == Form::Binary,
            })
            .collect(),
        ranked: ranked(job),
        tables: job
            .plan
            .tables
            .iter()
            .map(|table| dispatch_table(table, job))
            .chain(bytes.tables)
            .collect(),
        byte_arithmetic: bytes.arithmetic,
        benches: plain_ops
            .flat_map(|op| op.dtypes.iter().map(|&dtype| bench(op, dtype, modules)))
            .collect(),
    };
    ["mod.rs", "dispatch.rs", "tests.rs", "benches.rs"]
        .into_iter()
        .try_for_each(|file| renderer.write(file, file, &lists))
}

fn ranked(job: &Job<'_>) -> Vec<Ranked> {
    let backends = job
        .specs
        .isas
        .iter()
        .flat_map(|isa| isa.backends.iter().map(move |backend| (isa, backend)));
    let rank =
        |(isa, backend)| Ranked { name: module_name(isa, backend), cfg: module_cfg(backend) };
    backends.rev().map(rank).collect()
}

fn module_list<'a>(module: &Module<'a>) -> ModuleList<'a> {
    ModuleList {
        name: module.name(),
        cfg: module_cfg(module.backend),
        rows: module.all_kernels().map(Row::of).collect(),
    }
}

fn dispatch_table(table: &DispatchTable<'_>, job: &Job<'_>) -> Table {
    let kernels = table
        .rows
        .iter()
        .map(|&row| &job.plan.kernels[row])
        .filter(|kernel| (job.is_wanted)(kernel));
    let rows = kernels.map(|kernel| TableRow {
        cfg: module_cfg(kernel.recipe.backend),
        path: format!(
            "{}::{}",
            module_name(kernel.recipe.isa, kernel.recipe.backend),
            kernel.name.to_uppercase()
        ),
    });
    Table {
        name: table.family.name(&table.op.name.value).to_uppercase(),
        is_half: table.family.dtype != DType::F32,
        rows: rows.collect(),
    }
}

fn bench<'a>(op: &Op, dtype: DType, modules: &[Module<'a>]) -> Bench<'a> {
    let fields: Vec<String> = op
        .params
        .iter()
        .map(|param| format!("{}: {}", param.name.value, f32_literal(param.example)))
        .collect();
    let kernels =
        modules.iter().filter_map(|module| module.kernels.get(op.name.value.as_str())).flatten();
    let kernels = kernels.filter(|kernel| {
        (kernel.recipe.family.dtype, kernel.recipe.family.form) == (dtype, Form::Plain)
    });
    Bench {
        dtype: dtype.name(),
        op: if fields.is_empty() {
            op.type_name()
        } else {
            format!("{} {{ {} }}", op.type_name(), fields.join(", "))
        },
        kernels: kernels.map(|kernel| kernel.name.as_str()).collect(),
    }
}
