//! The class behind a runner of ACL.

use napi::Result;
use napi_derive::napi;
use tersely_bindings as engine;

use crate::to_js_error;

#[napi]
pub struct Workflow(engine::Workflow);

#[napi]
impl Workflow {
    #[napi(constructor)]
    pub fn new(settings: String, call: String) -> Result<Self> {
        engine::Workflow::start(&settings, &call).map(Self).map_err(to_js_error)
    }

    #[napi]
    pub async fn next(&self) -> Result<String> {
        self.0.next().await.map_err(to_js_error)
    }

    #[napi]
    pub fn answer(&self, task: String, reply: String) -> Result<()> {
        self.0.answer(&task, &reply).map_err(to_js_error)
    }

    #[napi]
    pub fn stop(&self) {
        self.0.stop();
    }
}
