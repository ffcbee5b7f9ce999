//! Writes a Python value as JSON. Unlike `json.dumps` it turns no key into a string, and says where a fault is.

use std::fmt::Display;
use std::io::Write;

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple, PyType};
use tersely::MAX_INPUT_BYTES;
use tersely_bindings::Fault;

use crate::to_exception;

/// The same limit as the engine's.
const MAX_DEPTH: usize = 512;
/// After this many values, other threads and signal handlers get a turn.
const VALUES_PER_TURN: usize = 50_000;

enum WriteError {
    /// JSON can't hold a value.
    Unsupported {
        message: String,
        hint: &'static str,
        /// The keys and indexes that lead to the value, the innermost first.
        steps: Vec<String>,
    },
    /// Python has raised an exception.
    Python(PyErr),
}

impl From<PyErr> for WriteError {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl WriteError {
    fn unsupported(message: impl Into<String>, hint: &'static str) -> Self {
        Self::Unsupported { message: message.into(), hint, steps: Vec::new() }
    }

    fn not_finite(number: impl Display) -> Self {
        Self::unsupported(format!("JSON can't hold {number}"), "use None or a string")
    }

    /// Adds the key or index under which the value is.
    fn under(mut self, step: impl ToString) -> Self {
        if let Self::Unsupported { steps, .. } = &mut self {
            steps.push(tersely_pack::internal::pointer_step(&step.to_string()));
        }
        self
    }

    fn into_exception(self) -> PyErr {
        match self {
            Self::Python(error) => error,
            Self::Unsupported { message, hint, steps } => {
                let pointer = steps.iter().rev().flat_map(|step| ["/", step]).collect();
                to_exception(Fault::value(&message, hint, pointer))
            }
        }
    }
}

type WriteResult = Result<(), WriteError>;

/// An item of a list, or with its key a member of a dict.
type Child<'py> = (Option<Bound<'py, PyAny>>, Bound<'py, PyAny>);

#[derive(Default)]
struct Writer {
    json: Vec<u8>,
    value_count: usize,
    /// The addresses of the lists and dicts that are being written.
    open_containers: Vec<usize>,
}

#[pyfunction]
pub(crate) fn to_json<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyString>> {
    let mut writer = Writer::default();
    writer.value(value).map_err(WriteError::into_exception)?;
    PyString::from_bytes(value.py(), &writer.json)
}

impl Writer {
    fn value(&mut self, value: &Bound<PyAny>) -> WriteResult {
        self.value_count += 1;
        if self.value_count.is_multiple_of(VALUES_PER_TURN) {
            value.py().detach(|| ());
            value.py().check_signals()?;
        }
        if self.json.len() > MAX_INPUT_BYTES {
            let limit = MAX_INPUT_BYTES >> 20;
            let message = format!("the value is larger than the limit of {limit} MiB");
            return Err(WriteError::unsupported(message, "pack it in parts"));
        }

        // In Python a bool is an int too, so it is tried first.
        if let Ok(text) = value.cast::<PyString>() {
            self.text(text)
        } else if value.is_none() {
            self.literal("null")
        } else if let Ok(flag) = value.cast::<PyBool>() {
            self.literal(flag.is_true())
        } else if value.is_instance_of::<PyInt>() {
            self.integer(value)
        } else if let Ok(number) = value.cast::<PyFloat>() {
            self.float(number.value())
        } else if let Ok(dict) = value.cast_exact::<PyDict>() {
            // Another thread may change the dict during its turn, so a copy is read.
            let members = dict.copy()?.iter().map(|(key, item)| Ok((Some(key), item)));
            self.container(value, b"{}", members)
        } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
            let items = value.try_iter()?.map(|item| Ok((None, item?)));
            self.container(value, b"[]", items)
        } else if let Ok(mapping) = value.cast::<PyMapping>() {
            let pairs = mapping.items()?;
            let members = pairs.iter().map(|pair| Ok((Some(pair.get_item(0)?), pair.get_item(1)?)));
            self.container(value, b"{}", members)
        } else if is_decimal(value)? {
            self.decimal(value)
        } else {
            let type_name = value.get_type().name()?;
            let message = format!("JSON can't hold a value of the type {type_name}");
            let hint = "turn it into a dict, a list, a string or a number first";
            Err(WriteError::unsupported(message, hint))
        }
    }

    /// Writes a value that needs no quotes or escapes.
    fn literal(&mut self, literal: impl Display) -> WriteResult {
        write!(self.json, "{literal}").expect("writing to memory doesn't fail");
        Ok(())
    }

    fn text(&mut self, text: &Bound<PyString>) -> WriteResult {
        let Ok(text) = text.to_str() else {
            let message = "a string has a lone surrogate, which is not Unicode";
            return Err(WriteError::unsupported(message, "decode it with errors='replace'"));
        };
        serde_json::to_writer(&mut self.json, text).expect("writing to memory doesn't fail");
        Ok(())
    }

    fn integer(&mut self, value: &Bound<PyAny>) -> WriteResult {
        if let Ok(small) = value.extract::<i64>() {
            return self.literal(small);
        }

        // The `__repr__` of a subclass, such as an enum, may give more than digits.
        let Ok(digits) = value.py().get_type::<PyInt>().call_method1("__repr__", (value,)) else {
            let message = "an integer has more digits than Python writes";
            return Err(WriteError::unsupported(message, "raise sys.set_int_max_str_digits"));
        };
        self.literal(digits.str()?.to_string_lossy())
    }

    fn float(&mut self, number: f64) -> WriteResult {
        match serde_json::Number::from_f64(number) {
            Some(finite) => self.literal(finite),
            None => Err(WriteError::not_finite(number)),
        }
    }

    fn decimal(&mut self, value: &Bound<PyAny>) -> WriteResult {
        if value.call_method0("is_finite")?.is_truthy()? {
            self.literal(value.str()?.to_string_lossy())
        } else {
            Err(WriteError::not_finite(value))
        }
    }

    /// Writes a list or a dict between its brackets.
    fn container<'py>(
        &mut self,
        container: &Bound<'py, PyAny>,
        &[opener, closer]: &[u8; 2],
        children: impl Iterator<Item = PyResult<Child<'py>>>,
    ) -> WriteResult {
        let address = container.as_ptr().addr();
        if self.open_containers.contains(&address) {
            return Err(WriteError::unsupported("the value holds itself", "break the cycle"));
        }
        if self.open_containers.len() == MAX_DEPTH {
            let message = format!("the value nests deeper than the limit of {MAX_DEPTH}");
            return Err(WriteError::unsupported(message, "flatten it"));
        }

        self.open_containers.push(address);
        self.json.push(opener);
        for (index, child) in children.enumerate() {
            if index > 0 {
                self.json.push(b',');
            }
            match child? {
                (Some(key), item) => self.member(&key, &item)?,
                (None, item) => self.value(&item).map_err(|error| error.under(index))?,
            }
        }
        self.json.push(closer);
        self.open_containers.pop();
        Ok(())
    }

    fn member(&mut self, key: &Bound<PyAny>, item: &Bound<PyAny>) -> WriteResult {
        let Ok(key) = key.cast::<PyString>() else {
            let message = format!("the key {:.60} is not a string", key.repr()?.to_string());
            let hint = "it would come back as one, so make it one first";
            return Err(WriteError::unsupported(message, hint));
        };

        self.text(key)?;
        self.json.push(b':');
        self.value(item).map_err(|error| error.under(key.to_string_lossy()))
    }
}

fn is_decimal(value: &Bound<PyAny>) -> PyResult<bool> {
    static DECIMAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    value.is_instance(DECIMAL.import(value.py(), "decimal", "Decimal")?)
}
