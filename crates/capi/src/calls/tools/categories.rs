//! Categories of variables. They do not nest, and never change.

use rankwire_bootstrap::settings::{Setting, TABLE};
use rankwire_engine::{Counter, CounterKind};

use super::{Room, Tool, Wanted, tell, tell_text};
use crate::calls::prelude::*;

struct Category {
    name: &'static str,
    help: &'static str,
    has_setting: fn(&Setting) -> bool,
    counters: Option<CounterKind>,
}

static CATEGORIES: [Category; 4] = [
    Category {
        name: "library",
        help: "Settings that the library reads when it starts.",
        has_setting: Setting::concerns_library,
        counters: None,
    },
    Category {
        name: "commands",
        help: "Settings of the launcher and the compiler wrappers.",
        has_setting: |setting| !setting.concerns_library(),
        counters: None,
    },
    Category {
        name: "activity",
        help: "What this process has sent, and how it has waited.",
        has_setting: |_| false,
        counters: Some(CounterKind::Total),
    },
    Category {
        name: "queues",
        help: "How full this process's queues are now.",
        has_setting: |_| false,
        counters: Some(CounterKind::Level),
    },
];

impl Category {
    fn control_variables(&self) -> Vec<usize> {
        (0..TABLE.len()).filter(|&index| (self.has_setting)(&TABLE[index])).collect()
    }

    fn performance_variables(&self) -> Vec<usize> {
        (0..Counter::ALL.len()).filter(|&index| Some(Counter::ALL[index].kind) == self.counters).collect()
    }
}

pub fn t_category_get_num(_tool: Tool, count: Out<usize>) -> Result<()> {
    count.give(CATEGORIES.len())
}

pub fn t_category_changed(_tool: Tool, update_number: Out<i32>) -> Result<()> {
    update_number.give(0)
}

pub fn t_category_get_index(tool: Tool, name: String, index: Out<usize>) -> Result<()> {
    index.give(tool.index_of(&CATEGORIES, |category| category.name == name)?)
}

pub fn t_category_get_info(
    tool: Tool,
    index: i32,
    name: TextOut,
    name_room: Room,
    help: TextOut,
    help_room: Room,
    control_variables: Wanted<usize>,
    performance_variables: Wanted<usize>,
    categories: Wanted<usize>,
) -> Result<()> {
    let category = tool.at(&CATEGORIES, index)?;
    tell(control_variables, category.control_variables().len());
    tell(performance_variables, category.performance_variables().len());
    tell(categories, 0);
    tell_text(name, name_room, category.name)?;
    tell_text(help, help_room, category.help)
}

pub fn t_category_get_cvars(tool: Tool, index: i32, room: usize, indices: ArrayOut<usize>) -> Result<()> {
    indices.write(tool.at(&CATEGORIES, index)?.control_variables().into_iter().take(room))
}

pub fn t_category_get_pvars(tool: Tool, index: i32, room: usize, indices: ArrayOut<usize>) -> Result<()> {
    indices.write(tool.at(&CATEGORIES, index)?.performance_variables().into_iter().take(room))
}

pub fn t_category_get_categories(tool: Tool, index: i32, _room: usize, _indices: ArrayOut<usize>) -> Result<()> {
    tool.at(&CATEGORIES, index).map(drop)
}

pub use t_category_get_categories as t_category_get_events;

pub fn t_category_get_num_events(tool: Tool, index: i32, count: Out<usize>) -> Result<()> {
    tool.at(&CATEGORIES, index)?;
    count.give(0)
}
