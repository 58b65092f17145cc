//! Reductions, and the operations that they apply.

use rankwire_datatype::{Buffer, Named, Op, Typed};
use rankwire_engine::collective::{self, Allreduce, Exscan, Reduce, ReduceScatter, Reduction, Root, Scan};

use crate::callback::ReduceFunction;
use crate::calls::prelude::*;
use crate::objects::op::{OpObject, Operation};

pub fn op_create(function: ReduceFunction, commutes: bool, op: Out<Handle<kind::Op>>) -> Result<()> {
    op.give(Handle::new(Operation::User { function, commutes })?)
}

pub fn op_free(op: InOut<&OpObject>) -> Result<()> {
    op.check_freeable()?;
    op.free()
}

pub fn op_commutative(op: &OpObject, flag: Out<bool>) -> Result<()> {
    flag.give(match **op {
        Operation::Builtin(op) => !matches!(op, Op::Replace | Op::NoOp),
        Operation::User { commutes, .. } => commutes,
    })
}

/// The vector to combine, which is like the `result` at `output`, or `None` if it is in place there.
#[inline(always)]
fn input(send: Address, output: Address, result: &Typed) -> Result<Option<Typed>> {
    if send.is(MPI_IN_PLACE) {
        return Ok(None);
    }
    if !result.is_empty() {
        send.check_apart(output)?;
    }
    send.elements(result.count(), result.datatype()).map(Some)
}

/// The arguments that most reductions share.
#[inline(always)]
fn operands(send: Address, recv: Data, op: &OpObject) -> Result<(Option<Typed>, Typed, Reduction)> {
    let result = recv.typed()?;
    Ok((input(send, recv.address, &result)?, result, op.reduction(|| recv.type_object())?))
}

pub fn reduce_local(input: Address, inout: Data, op: &OpObject) -> Result<()> {
    let (Some(input), inout, op) = operands(input, inout, op)? else {
        fail!(Buffer, "inbuf is MPI_IN_PLACE, but here it must point to data");
    };
    Ok(collective::reduce_local(&input, &inout, &op)?)
}

#[inline(always)]
pub fn allreduce(send: Address, recv: Data, op: &OpObject, comm: &Arc<Comm>, form: Form) -> Result<()> {
    if let Some((own, result, op, element)) = short_operands(send, recv, op) {
        match form {
            Form::Blocking if let Some(outcome) = comm.short_allreduce(&own, &result, op, element) => {
                return Ok(outcome?);
            }
            Form::Nonblocking(request)
                if let Some(begun) = comm.begin_short_allreduce(&own, result.clone(), op, element) =>
            {
                return request.give(begun?);
            }
            _ => {}
        }
    }
    general_allreduce(send, recv, op, comm, form)
}

/// The input, the result, the operation and the element, if they are plain arrays and predefined.
#[inline(always)]
fn short_operands(send: Address, recv: Data, op: &OpObject) -> Option<(Buffer, Buffer, Op, Named)> {
    let Operation::Builtin(op) = **op else { return None };
    let own = recv.at(send).unless_in_place().unwrap_or(recv).dense_buffer()?;
    let result = recv.dense_buffer().filter(|_| send.value() != recv.address.value())?;
    Some((own, result, op, recv.dense_type()?.as_named()?))
}

#[inline(never)]
fn general_allreduce(send: Address, recv: Data, op: &OpObject, comm: &Arc<Comm>, form: Form) -> Result<()> {
    let (send, recv, op) = operands(send, recv, op)?;
    form.run(comm, Allreduce { send, recv, op })
}

pub fn reduce(send: Address, recv: Data, op: Lazy<&OpObject>, root: Root, comm: &Arc<Comm>, form: Form) -> Result<()> {
    let (send, recv, op) = match root {
        // The root's side of an intercommunicator combines nothing.
        Root::Elsewhere => (None, None, Reduction::Builtin(Op::NoOp)),
        Root::Here => (None, Some(recv.typed()?), Reduction::Builtin(Op::NoOp)),
        Root::Rank(_) if root.is_caller(comm) => {
            let (send, recv, op) = operands(send, recv, op.get()?)?;
            (send, Some(recv), op)
        }
        Root::Rank(_) => (Some(recv.at(send).typed()?), None, op.get()?.reduction(|| recv.type_object())?),
    };
    form.run(comm, Reduce { send, recv, op, root })
}

pub fn scan(send: Address, recv: Data, op: &OpObject, comm: &Arc<Comm>, form: Form) -> Result<()> {
    let (send, recv, op) = operands(send, recv, op)?;
    form.run(comm, Scan { send, recv, op })
}

pub fn exscan(send: Address, recv: Data, op: &OpObject, comm: &Arc<Comm>, form: Form) -> Result<()> {
    // Rank 0 gets no result, and may pass a null pointer for it. Its vector then stands in, untouched.
    let no_result = comm.rank() == 0 && recv.address.value() == 0 && !send.is(MPI_IN_PLACE);
    let (send, recv, op) = match no_result {
        true => (None, recv.at(send).typed()?, op.reduction(|| recv.type_object())?),
        false => operands(send, recv, op)?,
    };
    form.run(comm, Exscan(Scan { send, recv, op }))
}

pub fn reduce_scatter_block(send: Address, recv: Data, op: &OpObject, comm: &Arc<Comm>, form: Form) -> Result<()> {
    let result = recv.typed()?;
    let send = whole_vector(send, recv.address, &result, result.count().checked_mul(comm.size() as usize), comm)?;
    form.run(comm, ReduceScatter { send, recv: result, counts: None, op: op.reduction(|| recv.type_object())? })
}

pub fn reduce_scatter(
    send: Address,
    recv: Address,
    counts: Array<usize>,
    datatype: &TypeObject,
    op: &OpObject,
    comm: &Arc<Comm>,
    form: Form,
) -> Result<()> {
    let counts = counts.read(comm.size() as usize)?;
    let result = recv.elements(counts[comm.rank() as usize], datatype.committed()?)?;
    let send = whole_vector(send, recv, &result, counts.iter().copied().try_fold(0, usize::checked_add), comm)?;
    form.run(comm, ReduceScatter { send, recv: result, counts: Some(counts), op: op.reduction(|| Ok(datatype))? })
}

/// The vector of `total` elements, of which this rank gets `result`.
fn whole_vector(send: Address, recv: Address, result: &Typed, total: Option<usize>, comm: &Comm) -> Result<Typed> {
    let Some(total) = total else { fail!(Count, "the counts add up to more than {}", usize::MAX) };
    if send.is(MPI_IN_PLACE) && comm.remote_group().is_none() {
        return recv.elements(total, result.datatype());
    }
    if !result.is_empty() {
        send.check_apart(recv)?;
    }
    send.elements(total, result.datatype())
}
