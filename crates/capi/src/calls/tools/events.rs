//! Events. The library offers no type of event and no source, as the standard allows: a hook on every message would
//! cost each program time. So no index, name or handle that these calls are given is a valid one.

use super::{Room, Tool, Wanted};
use crate::callback::Function;
use crate::calls::prelude::*;

type Hints = Lazy<Info>;
type HintsOut = Wanted<Handle<kind::Info>>;

pub fn t_event_get_num(_tool: Tool, count: Out<usize>) -> Result<()> {
    count.give(0)
}

pub use t_event_get_num as t_source_get_num;

pub fn t_event_get_index(tool: Tool, _name: String, _index: Wanted<usize>) -> Result<()> {
    Err(tool.error(MPI_T_ERR_INVALID_NAME))
}

pub fn t_event_get_info(
    tool: Tool,
    _index: i32,
    _name: TextOut,
    _name_room: Room,
    _verbosity: Wanted<Constant>,
    _datatypes: ArrayOut<Handle<kind::Datatype>>,
    _displacements: ArrayOut<isize>,
    _elements: Wanted<usize>,
    _enumeration: Wanted<Word>,
    _info: HintsOut,
    _help: TextOut,
    _help_room: Room,
    _bind: Wanted<Constant>,
) -> Result<()> {
    Err(tool.error(MPI_T_ERR_INVALID_INDEX))
}

pub fn t_source_get_info(
    tool: Tool,
    _index: i32,
    _name: TextOut,
    _name_room: Room,
    _help: TextOut,
    _help_room: Room,
    _ordering: Wanted<Constant>,
    _ticks_per_second: Wanted<i64>,
    _max_ticks: Wanted<i64>,
    _info: HintsOut,
) -> Result<()> {
    Err(tool.error(MPI_T_ERR_INVALID_INDEX))
}

pub fn t_source_get_timestamp(tool: Tool, _index: i32, _timestamp: Wanted<i64>) -> Result<()> {
    Err(tool.error(MPI_T_ERR_INVALID_INDEX))
}

pub fn t_event_handle_alloc(tool: Tool, _index: i32, _object: Address, _info: Hints, _new: Wanted<Word>) -> Result<()> {
    Err(tool.error(MPI_T_ERR_INVALID_INDEX))
}

pub fn t_event_handle_free(tool: Tool, _registration: Word, _state: Opaque, _callback: Function) -> Result<()> {
    Err(tool.error(MPI_T_ERR_INVALID_HANDLE))
}

pub fn t_event_handle_get_info(tool: Tool, _registration: Word, _info: HintsOut) -> Result<()> {
    Err(tool.error(MPI_T_ERR_INVALID_HANDLE))
}

pub fn t_event_handle_set_info(tool: Tool, _registration: Word, _info: Hints) -> Result<()> {
    Err(tool.error(MPI_T_ERR_INVALID_HANDLE))
}

pub fn t_event_register_callback(
    tool: Tool,
    _registration: Word,
    _safety: Choice,
    _info: Hints,
    _state: Opaque,
    _callback: Function,
) -> Result<()> {
    Err(tool.error(MPI_T_ERR_INVALID_HANDLE))
}

pub fn t_event_callback_get_info(tool: Tool, _registration: Word, _safety: Choice, _info: HintsOut) -> Result<()> {
    Err(tool.error(MPI_T_ERR_INVALID_HANDLE))
}

pub fn t_event_callback_set_info(tool: Tool, _registration: Word, _safety: Choice, _info: Hints) -> Result<()> {
    Err(tool.error(MPI_T_ERR_INVALID_HANDLE))
}

pub fn t_event_set_dropped_handler(tool: Tool, _registration: Word, _callback: Function) -> Result<()> {
    Err(tool.error(MPI_T_ERR_INVALID_HANDLE))
}

pub fn t_event_read(tool: Tool, _instance: Word, _element: i32, _buffer: Address) -> Result<()> {
    Err(tool.error(MPI_T_ERR_INVALID_HANDLE))
}

pub fn t_event_copy(tool: Tool, _instance: Word, _buffer: Address) -> Result<()> {
    Err(tool.error(MPI_T_ERR_INVALID_HANDLE))
}

pub fn t_event_get_timestamp(tool: Tool, _instance: Word, _timestamp: Wanted<i64>) -> Result<()> {
    Err(tool.error(MPI_T_ERR_INVALID_HANDLE))
}

pub use t_event_get_timestamp as t_event_get_source;
