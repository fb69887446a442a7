//! The files that list kernels: the catalog, the dispatch tables, and the test and bench cases.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::bytes;
use super::facts::needs_half;
use super::job::Job;
use super::module::{Listing, module_cfg, module_name};
use super::renderer::Renderer;
use crate::error::Result;
use crate::plan::DispatchTable;
use crate::spec::bytes::ByteOp;
use crate::spec::names::upper_camel_case;
use crate::spec::signature::Role;

#[derive(Serialize)]
struct Lists<'a> {
    version: &'static str,
    modules: &'a [Listing<'a>],
    /// The modules of float kernels with their conditions, in the order of a table's picks.
    ranked: Vec<(String, Option<String>)>,
    ops: Vec<OpTables<'a>>,
    byte_tables: Vec<ByteTable>,
    /// The names of each family's kernels.
    families: Vec<(&'a str, BTreeSet<&'a str>)>,
}

#[derive(Serialize)]
struct OpTables<'a> {
    name: &'a str,
    params: Vec<&'a str>,
    tables: Vec<Table<'a>>,
}

#[derive(Serialize)]
struct Table<'a> {
    family: String,
    tier: String,
    is_row_op: bool,
    has_base: bool,
    form: &'a str,
    /// The arguments of the runtime's `Stream::new`.
    streams: Vec<String>,
    folds: Vec<String>,
    needs_half: bool,
    picks: Vec<String>,
}

#[derive(Serialize)]
struct ByteTable {
    op: &'static str,
    /// Each with its condition.
    picks: Vec<(String, Option<String>)>,
    /// The ISAs whose lookup is slower than these kernels.
    beats_table_on: Vec<String>,
}

pub fn render(job: &Job<'_>, modules: &[Listing<'_>], renderer: &mut Renderer) -> Result<()> {
    let mut families: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for kernel in modules.iter().flat_map(|module| &module.kernels) {
        families.entry(&kernel.family).or_default().insert(kernel.name);
    }
    let isas = job.specs.isas.iter();
    let backends = isas.flat_map(|isa| {
        let tables = isa.backends.iter().flat_map(move |backend| {
            isa.lanes16.iter().filter(move |table| table.key == backend.key).chain([backend])
        });
        tables.map(move |table| (isa, table))
    });
    let ops = job.plan.tables.chunk_by(|a, b| std::ptr::eq(a.op, b.op)).map(|tables| OpTables {
        name: &tables[0].op.name.value,
        params: tables[0].op.params.iter().map(|param| param.name.value.as_str()).collect(),
        tables: tables.iter().map(|table| dispatch_table(table, job)).collect(),
    });
    let byte_ops = ByteOp::ALL.into_iter().filter(|_| !job.byte_kernels.is_empty());
    let lists = Lists {
        version: env!("CARGO_PKG_VERSION"),
        modules,
        ranked: backends
            .rev()
            .map(|(isa, backend)| (module_name(isa, backend), module_cfg(backend)))
            .collect(),
        ops: ops.collect(),
        byte_tables: byte_ops.map(|op| byte_table(op, job)).collect(),
        families: families.into_iter().collect(),
    };
    ["catalog.rs", "families.rs", "tables.rs", "tests.rs", "benches.rs"]
        .into_iter()
        .try_for_each(|file| renderer.write(file, file, &lists))
}

fn dispatch_table<'a>(table: &DispatchTable<'a>, job: &Job<'_>) -> Table<'a> {
    let DispatchTable { op, family, .. } = *table;
    let picks = || table.picks.iter().map(|&pick| &job.plan.kernels[pick]);
    let (streams, scalar) = (op.streams(family), picks().next_back());
    let folds = scalar.into_iter().flat_map(|kernel| kernel.program.folds());
    let path = |kernel: &crate::plan::Kernel<'_>| {
        format!(
            "{}::{}",
            module_name(kernel.recipe.isa, kernel.recipe.backend),
            kernel.name.to_uppercase()
        )
    };
    Table {
        family: op.family_name(family),
        tier: format!("{:?}", family.tier),
        is_row_op: scalar.is_some_and(|kernel| kernel.is_row_op()),
        has_base: op.base_of(family).is_some(),
        form: &op.forms[family.form].name,
        needs_half: needs_half(&streams),
        streams: streams
            .iter()
            .map(|s| match s.role {
                Role::Residual => format!("residual({:?})", s.dtype),
                _ => format!("new({:?}, {:?}, {:?}, {})", s.name, s.dtype, s.shape, s.is_output()),
            })
            .collect(),
        folds: folds.map(|(_, fold)| format!("{fold:?}")).collect(),
        picks: picks().filter(|kernel| (job.is_wanted)(kernel)).map(path).collect(),
    }
}

fn byte_table(op: ByteOp, job: &Job<'_>) -> ByteTable {
    let picks = job.byte_kernels.iter().rev().filter(|kernel| kernel.op == op && kernel.is_picked);
    let picks = picks.map(|kernel| {
        (
            format!("{}::{}", bytes::module_of(kernel), kernel.name.to_uppercase()),
            module_cfg(kernel.backend),
        )
    });
    let slower = job.specs.bytes.instead_of_table.iter().filter(|(_, quicker)| *quicker == op);
    let isas = slower.map(|(level, _)| upper_camel_case(&job.specs.isas[*level].name));
    ByteTable { op: op.name(), picks: picks.collect(), beats_table_on: isas.collect() }
}
