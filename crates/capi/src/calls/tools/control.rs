//! Control variables: the table of settings, under the names of their environment variables.

use rankwire_bootstrap::Settings;
use rankwire_bootstrap::settings::{Setting, TABLE};

use super::{NULL, Room, Tool, Wanted, load, store, tell, tell_text};
use crate::calls::prelude::*;

/// The one enumeration, and its items in the order of their values.
const SWITCH: Word = Word(1);
const SWITCH_ITEMS: [&str; 2] = ["off", "on"];

/// The room that a string has, with its terminator.
const TEXT_ROOM: usize = 4096;

/// How a setting appears in C.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Switch,
    Size,
    Text,
}

impl Shape {
    fn of(setting: &Setting) -> Self {
        match setting.number(&Settings::default()) {
            Some(_) if setting.kind == "switch" => Self::Switch,
            Some(_) => Self::Size,
            None => Self::Text,
        }
    }

    fn datatype(self) -> Constant {
        match self {
            Self::Switch => MPI_INT,
            Self::Size => MPI_UNSIGNED_LONG_LONG,
            Self::Text => MPI_CHAR,
        }
    }

    /// The program's value, as one would write it in the environment.
    fn read(self, buffer: Address) -> Result<String> {
        match self {
            Self::Switch => Ok(i32::from_ne_bytes(load(buffer, 0)?).to_string()),
            Self::Size => Ok(u64::from_ne_bytes(load(buffer, 0)?).to_string()),
            Self::Text => {
                let mut text = Vec::new();
                while let [byte @ 1..=u8::MAX] = load(buffer, text.len())? {
                    text.push(byte);
                    if text.len() == TEXT_ROOM {
                        fail!(Arg, "the string does not end within {TEXT_ROOM} characters");
                    }
                }
                Ok(String::from_utf8_lossy(&text).into_owned())
            }
        }
    }
}

impl Tool {
    fn setting(&mut self, handle: Word) -> Result<&'static Setting> {
        self.state.control_handles.get(handle).copied().ok_or_else(|| self.error(MPI_T_ERR_INVALID_HANDLE))
    }

    fn scope(&self, setting: &Setting) -> Constant {
        match setting.concerns_library() {
            false => MPI_T_SCOPE_CONSTANT,
            true if self.state.in_time_for_settings == Some(true) => MPI_T_SCOPE_ALL_EQ,
            true => MPI_T_SCOPE_READONLY,
        }
    }

    fn check_enumeration(&self, handle: Word) -> Result<()> {
        if handle.0 == SWITCH.0 { Ok(()) } else { Err(self.error(MPI_T_ERR_INVALID_HANDLE)) }
    }
}

pub fn t_cvar_get_num(_tool: Tool, count: Out<usize>) -> Result<()> {
    count.give(TABLE.len())
}

pub fn t_cvar_get_index(tool: Tool, name: String, index: Out<usize>) -> Result<()> {
    index.give(tool.index_of(TABLE, |setting| setting.variable == name)?)
}

pub fn t_cvar_get_info(
    tool: Tool,
    index: i32,
    name: TextOut,
    name_room: Room,
    verbosity: Wanted<Constant>,
    datatype: Wanted<Handle<kind::Datatype>>,
    enumeration: Wanted<Word>,
    help: TextOut,
    help_room: Room,
    bind: Wanted<Constant>,
    scope: Wanted<Constant>,
) -> Result<()> {
    let setting = tool.at(TABLE, index)?;
    let shape = Shape::of(setting);
    tell(verbosity, MPI_T_VERBOSITY_USER_BASIC);
    tell(datatype, Handle::named(shape.datatype()));
    tell(enumeration, if shape == Shape::Switch { SWITCH } else { NULL });
    tell(bind, MPI_T_BIND_NO_OBJECT);
    tell(scope, tool.scope(setting));
    tell_text(name, name_room, setting.variable)?;
    tell_text(help, help_room, setting.help())
}

pub fn t_cvar_handle_alloc(
    mut tool: Tool,
    index: i32,
    _object: Address,
    handle: Out<Word>,
    count: Out<usize>,
) -> Result<()> {
    let setting = tool.at(TABLE, index)?;
    count.set(if Shape::of(setting) == Shape::Text { TEXT_ROOM } else { 1 });
    handle.give(tool.state.control_handles.add(setting))
}

pub fn t_cvar_handle_free(mut tool: Tool, handle: InOut<Word>) -> Result<()> {
    tool.state.control_handles.free(handle).ok_or_else(|| tool.error(MPI_T_ERR_INVALID_HANDLE))
}

pub fn t_cvar_read(mut tool: Tool, handle: Word, buffer: Address) -> Result<()> {
    let (setting, settings) = (tool.setting(handle)?, process::settings()?);
    match setting.number(&settings) {
        Some(number) if Shape::of(setting) == Shape::Switch => store(buffer, &(number as i32).to_ne_bytes()),
        Some(number) => store(buffer, &number.to_ne_bytes()),
        None => store(buffer, &setting.value(&settings).bytes().take(TEXT_ROOM - 1).chain([0]).collect::<Vec<_>>()),
    }
}

/// The engine reads its settings once, when it starts.
pub fn t_cvar_write(mut tool: Tool, handle: Word, buffer: Address) -> Result<()> {
    let setting = tool.setting(handle)?;
    let change = |settings: &mut Settings| {
        setting.set(settings, &Shape::of(setting).read(buffer)?).map_err(|_| tool.error(MPI_T_ERR_INVALID))
    };
    let outcome = setting.concerns_library().then(|| process::change_settings(change)).flatten();
    outcome.unwrap_or_else(|| Err(tool.error(MPI_T_ERR_CVAR_SET_NEVER)))
}

pub fn t_enum_get_info(tool: Tool, enumeration: Word, count: Wanted<usize>, name: TextOut, room: Room) -> Result<()> {
    tool.check_enumeration(enumeration)?;
    tell(count, SWITCH_ITEMS.len());
    tell_text(name, room, "switch")
}

pub fn t_enum_get_item(
    tool: Tool,
    enumeration: Word,
    index: i32,
    value: Wanted<i32>,
    name: TextOut,
    room: Room,
) -> Result<()> {
    tool.check_enumeration(enumeration)?;
    let item = tool.at(&SWITCH_ITEMS, index)?;
    tell(value, index);
    tell_text(name, room, item)
}
