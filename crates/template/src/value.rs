//! The values of a running template, with the Go types that a template can tell apart.

use std::cell::{Ref, RefCell, RefMut};
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::Origin;
use crate::limits::{Budget, Result};
use crate::text::Text;
use crate::time::Time;

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Nil,
    Bool(bool),
    Int(i64),
    Int64(i64),
    /// What `index` finds in a string.
    Byte(u8),
    Float(f64),
    Complex(f64, f64),
    String(Text),
    List(List),
    Map(Map),
    Time(Rc<Time>),
}

/// The Go type of the items of a list or map.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Element {
    #[default]
    Any,
    String,
    Int,
    List,
}

/// Clones share their items, because `sortAlpha` sorts a list of strings in place.
#[derive(Clone)]
pub struct List {
    items: Rc<RefCell<Vec<Value>>>,
    pub element: Element,
    /// Go's nil slice is empty, but is `null` in JSON.
    pub is_nil: bool,
}

pub type Entries = BTreeMap<Text, Value>;

/// Clones share their entries. `set` refuses to make a cycle, so counting references frees them all.
#[derive(Clone, Default)]
pub struct Map {
    entries: Rc<RefCell<Entries>>,
    pub element: Element,
}

/// A tree's nodes are about half full.
pub const ENTRY_SIZE: usize = 2 * size_of::<(Text, Value)>();

impl List {
    pub fn new(element: Element, items: Vec<Value>) -> Self {
        Self { items: Rc::new(items.into()), element, is_nil: false }
    }

    pub fn nil(element: Element) -> Self {
        let mut list = Self::new(element, Vec::new());
        list.is_nil = true;
        list
    }

    /// Makes a list at the budget's expense. It stops reading the items as soon as they are too many.
    pub fn collect(element: Element, items: impl IntoIterator<Item = Result<Value>>, budget: &Budget) -> Result<Value> {
        let mut collected = Vec::new();
        for item in items {
            collected.push(item?);
            budget.admit(size_of_val(collected.as_slice()))?;
        }
        budget.allocate((collected.capacity().min(collected.len() + 4) + 2) * size_of::<Value>())?;
        if collected.capacity() > collected.len() + 4 {
            collected.shrink_to_fit();
        }
        Ok(Value::List(Self::new(element, collected)))
    }

    pub fn items(&self) -> Ref<'_, Vec<Value>> {
        self.items.borrow()
    }

    pub fn items_mut(&self) -> RefMut<'_, Vec<Value>> {
        self.items.borrow_mut()
    }
}

impl Map {
    pub fn new(element: Element, entries: Entries) -> Self {
        Self { entries: Rc::new(entries.into()), element }
    }

    /// Makes a map at the budget's expense. A repeated key keeps its last value.
    pub fn collect(
        element: Element,
        entries: impl IntoIterator<Item = Result<(Text, Value)>>,
        budget: &Budget,
    ) -> Result<Value> {
        let mut collected = Entries::new();
        for entry in entries {
            let (key, value) = entry?;
            charge_lookup(&key, collected.len(), budget)?;
            collected.insert(key, value);
            budget.admit(collected.len() * ENTRY_SIZE)?;
        }
        // The first node has room for about this many, however few it holds.
        budget.allocate(collected.len().max(6) * ENTRY_SIZE)?;
        Ok(Value::Map(Self::new(element, collected)))
    }

    pub fn entries(&self) -> Ref<'_, Entries> {
        self.entries.borrow()
    }

    pub fn get(&self, key: &[u8], budget: &Budget) -> Result<Option<Value>> {
        let entries = self.entries();
        charge_lookup(key, entries.len(), budget)?;
        Ok(entries.get(key).cloned())
    }

    pub fn insert(&self, key: Text, value: Value) {
        self.entries.borrow_mut().insert(key, value);
    }

    pub fn remove(&self, key: &[u8]) {
        self.entries.borrow_mut().remove(key);
    }

    pub fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.entries, &other.entries)
    }
}

/// A search compares the key several times at each level of the tree.
fn charge_lookup(key: &[u8], entries: usize, budget: &Budget) -> Result<()> {
    budget.step((1 + key.len() / 64) * (1 + (entries / 8 + 1).ilog2() as usize))
}

impl Drop for List {
    fn drop(&mut self) {
        if let Some(items) = Rc::get_mut(&mut self.items) {
            drop_without_recursion(std::mem::take(items.get_mut()));
        }
    }
}

impl Drop for Map {
    fn drop(&mut self) {
        if let Some(entries) = Rc::get_mut(&mut self.entries) {
            let values = std::mem::take(entries.get_mut()).into_values();
            drop_without_recursion(values.filter(|value| matches!(value, Value::List(_) | Value::Map(_))).collect());
        }
    }
}

/// A loop can nest a value more deeply than the stack could unwind.
fn drop_without_recursion(mut pending: Vec<Value>) {
    while let Some(mut value) = pending.pop() {
        if let Value::List(list) = &mut value
            && let Some(items) = Rc::get_mut(&mut list.items)
        {
            pending.append(items.get_mut());
        } else if let Value::Map(map) = &mut value
            && let Some(entries) = Rc::get_mut(&mut map.entries)
        {
            pending.extend(std::mem::take(entries.get_mut()).into_values());
        }
    }
}

impl Value {
    pub fn from_json(json: &serde_json::Value, origin: Origin) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Nil,
            Json::Bool(boolean) => Self::Bool(*boolean),
            Json::Number(number) => {
                let float = number.as_f64().unwrap_or_default();
                number.as_i64().or_else(|| crate::number::whole(float)).map_or(Self::Float(float), Self::Int64)
            }
            Json::String(text) => Self::String(Text::input(text, origin)),
            Json::Array(items) => {
                Self::List(List::new(Element::Any, items.iter().map(|item| Self::from_json(item, origin)).collect()))
            }
            Json::Object(entries) => {
                let entries =
                    entries.iter().map(|(key, item)| (Text::input(key, origin), Self::from_json(item, origin)));
                Self::Map(Map::new(Element::Any, entries.collect()))
            }
        }
    }

    /// Go's name for the type, as `%T` prints it.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Nil => "<nil>",
            Self::List(list) => match list.element {
                Element::Any => "[]interface {}",
                Element::String => "[]string",
                Element::Int => "[]int",
                Element::List => "[][]interface {}",
            },
            Self::Map(map) if map.element == Element::String => "map[string]string",
            Self::Map(_) => "map[string]interface {}",
            Self::Time(_) => "time.Time",
            _ => self.kind(),
        }
    }

    /// Go's name for the kind of type.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Nil => "invalid",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Int64(_) => "int64",
            Self::Byte(_) => "uint8",
            Self::Float(_) => "float64",
            Self::Complex(..) => "complex128",
            Self::String(_) => "string",
            Self::List(_) => "slice",
            Self::Map(_) => "map",
            Self::Time(_) => "struct",
        }
    }

    pub fn is_true(&self) -> bool {
        match self {
            Self::Nil => false,
            Self::Bool(boolean) => *boolean,
            Self::Int(integer) | Self::Int64(integer) => *integer != 0,
            Self::Byte(byte) => *byte != 0,
            Self::Float(float) => *float != 0.0,
            Self::Complex(real, imaginary) => *real != 0.0 || *imaginary != 0.0,
            Self::String(text) => !text.is_empty(),
            Self::List(list) => !list.items().is_empty(),
            Self::Map(map) => !map.entries().is_empty(),
            Self::Time(_) => true,
        }
    }

    pub fn is_nil(&self) -> bool {
        matches!(self, Self::Nil)
    }

    /// The value of an integer of any type.
    pub fn integer(&self) -> Option<i64> {
        match self {
            Self::Int(integer) | Self::Int64(integer) => Some(*integer),
            Self::Byte(byte) => Some(i64::from(*byte)),
            _ => None,
        }
    }

    /// Go's `reflect.DeepEqual`, for which values of two types always differ.
    pub fn deep_equal(&self, other: &Self, budget: &Budget, depth: usize) -> Result<bool> {
        budget.visit(depth)?;
        let same_text = |a: &Text, b: &Text| budget.scan(a.len().min(b.len())).map(|()| a == b);
        Ok(match (self, other) {
            (Self::Nil, Self::Nil) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) | (Self::Int64(a), Self::Int64(b)) => a == b,
            (Self::Byte(a), Self::Byte(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a == b,
            (Self::Complex(a, b), Self::Complex(c, d)) => (a, b) == (c, d),
            (Self::String(a), Self::String(b)) => same_text(a, b)?,
            (Self::Time(a), Self::Time(b)) => a == b,
            (Self::List(a), Self::List(b)) if (a.element, a.is_nil) == (b.element, b.is_nil) => {
                let (a, b) = (a.items(), b.items());
                for (a, b) in a.iter().zip(b.iter()) {
                    if !a.deep_equal(b, budget, depth + 1)? {
                        return Ok(false);
                    }
                }
                a.len() == b.len()
            }
            (Self::Map(a), Self::Map(b)) if a.element == b.element => {
                let (a, b) = (a.entries(), b.entries());
                for (a, b) in a.iter().zip(b.iter()) {
                    if !same_text(a.0, b.0)? || !a.1.deep_equal(b.1, budget, depth + 1)? {
                        return Ok(false);
                    }
                }
                a.len() == b.len()
            }
            _ => false,
        })
    }

    /// Whether the test holds for this value or any value inside it.
    pub fn any(&self, test: &dyn Fn(&Self) -> Result<bool>, budget: &Budget, depth: usize) -> Result<bool> {
        budget.visit(depth)?;
        let inside = |items: &mut dyn Iterator<Item = &Self>| {
            items.map(|item| item.any(test, budget, depth + 1)).find(|found| !matches!(found, Ok(false)))
        };
        match self {
            _ if test(self)? => Some(Ok(true)),
            Self::List(list) => inside(&mut list.items().iter()),
            Self::Map(map) => inside(&mut map.entries().values()),
            _ => None,
        }
        .unwrap_or(Ok(false))
    }
}
