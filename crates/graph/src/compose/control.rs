//! Branches and loops over other functions of a program.

use crate::{Builder, Result, Value, ensure};

/// A scalar is true when it is not zero, and any other tensor when it is not empty. One element counts as a scalar.
fn is_true(condition: &Value) -> Result<bool> {
    condition.array()?;
    if condition.count() == 1 { condition.item() } else { Ok(condition.count() > 0) }
}

impl dyn Builder + '_ {
    /// Applies one of two functions to `inputs`.
    pub fn call_if(&self, condition: &Value, then: usize, otherwise: usize, inputs: &[Value]) -> Result<Vec<Value>> {
        self.call(if is_true(condition)? { then } else { otherwise }, inputs)
    }

    /// Applies `body` to its own results for as long as `condition` holds of them.
    pub fn call_while(&self, condition: usize, body: usize, inputs: &[Value]) -> Result<Vec<Value>> {
        let mut values = inputs.to_vec();
        loop {
            let verdict = self.call(condition, &values)?;
            ensure!(verdict.len() == 1, "a loop's condition must give one value, but gives {}", verdict.len());
            if !is_true(&verdict[0])? {
                return Ok(values);
            }
            values = self.call_owned(body, values)?;
            ensure!(
                values.len() == inputs.len(),
                "a loop's body takes {} values, but gives {}",
                inputs.len(),
                values.len()
            );
        }
    }
}
