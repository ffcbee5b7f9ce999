//! Writes a Python value as JSON, and says where a fault is. `_values.py` knows the types that JSON lacks.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::Write;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple, PyType};
use tersely_bindings::Fault;
use tersely_pack::MAX_INPUT_BYTES;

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

    /// A converter refuses a value with a `TypeError` or a `ValueError`. Other exceptions pass.
    fn from_converter(py: Python, error: PyErr) -> Self {
        if error.is_instance_of::<PyTypeError>(py) || error.is_instance_of::<PyValueError>(py) {
            let hint = "convert it first; `pack` can do that with a function given as `default`";
            return Self::unsupported(error.value(py).to_string(), hint);
        }
        Self::Python(error)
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

struct Writer<'py> {
    /// Turns a value that JSON lacks into a simpler one.
    convert: Bound<'py, PyAny>,
    json: Vec<u8>,
    value_count: usize,
    /// The addresses of the lists, dicts and converted values that are being written.
    open_containers: Vec<usize>,
}

#[pyfunction]
#[pyo3(signature = (value, convert = None))]
pub(crate) fn to_json<'py>(
    value: &Bound<'py, PyAny>,
    convert: Option<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyString>> {
    static SIMPLIFY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let convert = match convert {
        Some(convert) => convert,
        None => SIMPLIFY.import(value.py(), "tersely._values", "simplify")?.clone(),
    };

    let mut writer =
        Writer { convert, json: Vec::new(), value_count: 0, open_containers: Vec::new() };
    writer.value(value).map_err(WriteError::into_exception)?;
    PyString::from_bytes(value.py(), &writer.json)
}

impl<'py> Writer<'py> {
    fn value(&mut self, value: &Bound<'py, PyAny>) -> WriteResult {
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
        } else if let Ok(number) = value.cast::<PyFloat>()
            && let Some(finite) = serde_json::Number::from_f64(number.value())
        {
            self.literal(finite)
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
        } else if is_finite_decimal(value)? {
            self.literal(value.str()?.to_string_lossy())
        } else {
            self.converted(value)
        }
    }

    fn converted(&mut self, value: &Bound<'py, PyAny>) -> WriteResult {
        self.open(value)?;
        let simpler = self.convert.call1((value,));
        self.value(&simpler.map_err(|error| WriteError::from_converter(value.py(), error))?)?;
        self.open_containers.pop();
        Ok(())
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

    /// Notes that the parts of a value follow. The caller pops it after them.
    fn open(&mut self, container: &Bound<PyAny>) -> WriteResult {
        let address = container.as_ptr().addr();
        if self.open_containers.contains(&address) {
            return Err(WriteError::unsupported("the value holds itself", "break the cycle"));
        }
        if self.open_containers.len() == MAX_DEPTH {
            let message = format!("the value nests deeper than the limit of {MAX_DEPTH}");
            return Err(WriteError::unsupported(message, "flatten it"));
        }
        self.open_containers.push(address);
        Ok(())
    }

    /// Writes a list or a dict between its brackets.
    fn container(
        &mut self,
        container: &Bound<'py, PyAny>,
        &[opener, closer]: &[u8; 2],
        children: impl Iterator<Item = PyResult<Child<'py>>>,
    ) -> WriteResult {
        self.open(container)?;
        self.json.push(opener);

        let mut made_keys = HashSet::new();
        for (index, child) in children.enumerate() {
            if index > 0 {
                self.json.push(b',');
            }
            match child? {
                (Some(key), item) => {
                    self.member(&key_text(container, key, &mut made_keys)?, &item)?;
                }
                (None, item) => self.value(&item).map_err(|error| error.under(index))?,
            }
        }

        self.json.push(closer);
        self.open_containers.pop();
        Ok(())
    }

    fn member(&mut self, key: &Bound<PyString>, item: &Bound<'py, PyAny>) -> WriteResult {
        self.text(key)?;
        self.json.push(b':');
        self.value(item).map_err(|error| error.under(key.to_string_lossy()))
    }
}

/// A key of `mapping` as a string. `made_keys` has the strings that its earlier keys were turned into.
fn key_text<'py>(
    mapping: &Bound<'py, PyAny>,
    key: Bound<'py, PyAny>,
    made_keys: &mut HashSet<String>,
) -> Result<Bound<'py, PyString>, WriteError> {
    static KEY_TEXT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();

    let key = match key.cast_into::<PyString>() {
        Ok(text) => return Ok(text),
        Err(error) => error.into_inner(),
    };
    let py = key.py();
    let text = KEY_TEXT.import(py, "tersely._values", "key_text")?.call1((key,));
    let text = text.map_err(|error| WriteError::from_converter(py, error))?.str()?;

    // A reader would keep only one of the two values.
    if mapping.contains(&text)? || !made_keys.insert(text.to_string()) {
        let message = format!("two keys would both be written as {:.60}", text.repr()?.to_string());
        return Err(WriteError::unsupported(message, "rename one of them"));
    }
    Ok(text)
}

fn is_finite_decimal(value: &Bound<PyAny>) -> PyResult<bool> {
    static DECIMAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let is_decimal = value.is_instance(DECIMAL.import(value.py(), "decimal", "Decimal")?)?;
    Ok(is_decimal && value.call_method0("is_finite")?.is_truthy()?)
}
