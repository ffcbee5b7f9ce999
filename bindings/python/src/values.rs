//! Writes a Python value as JSON. Unlike `json.dumps` it turns no key into a string, and says where a fault is.

use std::io::Write;

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple, PyType};
use tersely::MAX_INPUT_BYTES;
use tersely_bindings::Fault;

use crate::raised;

/// That of the engine.
const MOST_DEPTH: usize = 512;
/// After each so many values, other threads get a turn.
const VALUES_A_TURN: usize = 50_000;

enum Refusal {
    /// With the steps to the value, the last first.
    Value {
        message: String,
        hint: &'static str,
        steps: Vec<String>,
    },
    Raised(PyErr),
}

type Written = Result<(), Refusal>;

impl From<PyErr> for Refusal {
    fn from(error: PyErr) -> Self {
        Self::Raised(error)
    }
}

fn refusal(message: impl Into<String>, hint: &'static str) -> Refusal {
    Refusal::Value { message: message.into(), hint, steps: Vec::new() }
}

fn under(mut refusal: Refusal, step: impl ToString) -> Refusal {
    if let Refusal::Value { steps, .. } = &mut refusal {
        steps.push(tersely_pack::internal::pointer_step(&step.to_string()));
    }
    refusal
}

#[derive(Default)]
struct Writer {
    json: Vec<u8>,
    values: usize,
    /// The addresses of the lists and dicts that are being written.
    open: Vec<usize>,
}

#[pyfunction]
pub(crate) fn to_json<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyString>> {
    let mut writer = Writer::default();
    match writer.value(value) {
        Ok(()) => PyString::from_bytes(value.py(), &writer.json),
        Err(Refusal::Raised(error)) => Err(error),
        Err(Refusal::Value { message, hint, steps }) => Err(raised(Fault::value(
            &message,
            hint,
            steps.iter().rev().flat_map(|step| ["/", step]).collect(),
        ))),
    }
}

impl Writer {
    fn value(&mut self, value: &Bound<PyAny>) -> Written {
        self.values += 1;
        if self.values.is_multiple_of(VALUES_A_TURN) {
            value.py().detach(|| ());
            value.py().check_signals()?;
        }
        if self.json.len() > MAX_INPUT_BYTES {
            return Err(refusal(
                format!("the value is larger than the limit of {} MiB", MAX_INPUT_BYTES >> 20),
                "pack it in parts",
            ));
        }
        if let Ok(text) = value.cast::<PyString>() {
            self.text(text)
        } else if value.is_none() {
            self.spelled("null")
        } else if let Ok(flag) = value.cast::<PyBool>() {
            self.spelled(flag.is_true())
        } else if value.is_instance_of::<PyInt>() {
            self.integer(value)
        } else if let Ok(number) = value.cast::<PyFloat>() {
            self.float(number.value())
        } else if let Ok(dict) = value.cast_exact::<PyDict>() {
            // A copy, since another thread may change the dict during its turn.
            self.nested(value, b"{}", dict.copy()?.iter().map(|(key, item)| Ok((Some(key), item))))
        } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
            self.nested(value, b"[]", value.try_iter()?.map(|item| Ok((None, item?))))
        } else if let Ok(mapping) = value.cast::<PyMapping>() {
            let items = mapping.items()?;
            self.nested(
                value,
                b"{}",
                items.iter().map(|pair| Ok((Some(pair.get_item(0)?), pair.get_item(1)?))),
            )
        } else {
            self.other(value)
        }
    }

    fn spelled(&mut self, scalar: impl std::fmt::Display) -> Written {
        _ = write!(self.json, "{scalar}");
        Ok(())
    }

    fn text(&mut self, text: &Bound<PyString>) -> Written {
        let text = text.to_str().map_err(|_| {
            refusal(
                "a string has a lone surrogate, which is not Unicode",
                "decode it with errors='replace'",
            )
        })?;
        _ = serde_json::to_writer(&mut self.json, text);
        Ok(())
    }

    fn integer(&mut self, value: &Bound<PyAny>) -> Written {
        if let Ok(small) = value.extract::<i64>() {
            return self.spelled(small);
        }
        let digits = value.py().get_type::<PyInt>().call_method1("__repr__", (value,));
        self.spelled(digits.map_err(|_| {
            refusal(
                "an integer has more digits than Python writes",
                "raise sys.set_int_max_str_digits",
            )
        })?)
    }

    fn float(&mut self, number: f64) -> Written {
        match serde_json::Number::from_f64(number) {
            Some(number) => self.spelled(number),
            None => Err(refusal(format!("JSON can't hold {number}"), "use None or a string")),
        }
    }

    fn other(&mut self, value: &Bound<PyAny>) -> Written {
        static DECIMAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        if !value.is_instance(DECIMAL.import(value.py(), "decimal", "Decimal")?)? {
            let message =
                format!("JSON can't hold a value of the type {}", value.get_type().name()?);
            return Err(refusal(
                message,
                "turn it into a dict, a list, a string or a number first",
            ));
        }
        match value.call_method0("is_finite")?.is_truthy()? {
            true => self.spelled(value.str()?),
            false => Err(refusal(format!("JSON can't hold {value}"), "use None or a string")),
        }
    }

    fn nested<'py>(
        &mut self,
        whole: &Bound<'py, PyAny>,
        &[opener, closer]: &[u8; 2],
        members: impl Iterator<Item = PyResult<(Option<Bound<'py, PyAny>>, Bound<'py, PyAny>)>>,
    ) -> Written {
        if self.open.contains(&whole.as_ptr().addr()) {
            return Err(refusal("the value holds itself", "break the cycle"));
        }
        if self.open.len() == MOST_DEPTH {
            return Err(refusal(
                format!("the value nests deeper than the limit of {MOST_DEPTH}"),
                "flatten it",
            ));
        }
        self.open.push(whole.as_ptr().addr());
        self.json.push(opener);
        for (place, member) in members.enumerate() {
            self.json.extend((place > 0).then_some(b','));
            match member? {
                (Some(key), item) => self.field(&key, &item)?,
                (None, item) => self.value(&item).map_err(|refusal| under(refusal, place))?,
            }
        }
        self.json.push(closer);
        self.open.pop();
        Ok(())
    }

    fn field(&mut self, key: &Bound<PyAny>, item: &Bound<PyAny>) -> Written {
        let Ok(key) = key.cast::<PyString>() else {
            return Err(refusal(
                format!("the key {:.60} is not a string", key.repr()?.to_string()),
                "it would come back as one, so make it one first",
            ));
        };
        self.text(key)?;
        self.json.push(b':');
        self.value(item).map_err(|refusal| under(refusal, key.to_string_lossy()))
    }
}
