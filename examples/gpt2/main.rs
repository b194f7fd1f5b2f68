//! Generates text with GPT-2, from an exported program and the published weights, with no Python.
//!
//! ```sh
//! folder=$(python examples/jax/gpt2.py --export step.mlirbc)
//! cargo run --release --example gpt2 -- step.mlirbc "$folder" "The best way to learn is" 40
//! ```
//!
//! The program takes the weights, the key-value cache, a token and its position. It gives the new
//! cache and the likeliest next token.

mod tokenizer;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use hloom::{Buffer, Client, ElementType, Executable, HostArray, Module, arrays};

use crate::tokenizer::Tokenizer;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// What a checkpoint may hold beside the weights: attention's masks, and the embedding again.
const NOT_WEIGHTS: [&str; 3] = [".attn.bias", ".attn.masked_bias", "lm_head.weight"];

#[derive(Parser)]
struct Arguments {
    /// What `examples/jax/gpt2.py --export` wrote
    program: PathBuf,
    /// The folder with model.safetensors, vocab.json and merges.txt
    model: PathBuf,
    /// The text to continue
    prompt: String,
    /// How many tokens to generate
    #[arg(default_value_t = 40)]
    count: usize,
}

struct Model {
    client: Client,
    step: Executable,
    weights: Vec<Buffer>,
    /// The keys and the values of each layer, as [head, position, feature].
    cache: Vec<Buffer>,
    position: i32,
}

impl Model {
    fn load(program: &Path, weights: &Path) -> Result<Self> {
        let client = Client::cpu()?;
        let (step, device) = (client.compile(&Module::read(program)?)?, client.device());

        // The file is mapped, and JAX passes a dictionary's arrays in the order of their names.
        let mut stored = arrays::read(weights)?;
        stored.retain(|it| !NOT_WEIGHTS.iter().any(|end| it.name().unwrap_or("").ends_with(end)));
        stored.sort_by(|a, b| a.name().cmp(&b.name()));
        let weights = stored.into_iter().map(|array| array.upload(device, ElementType::F32));
        let weights = weights.collect::<hloom::Result<_>>()?;

        let mut shapes = step.signature().result_leaves();
        shapes.pop();
        let cache = shapes.into_iter().flatten();
        let cache = cache.map(|shape| device.upload(&HostArray::zeros(shape.clone())?));
        let cache = cache.collect::<hloom::Result<_>>()?;
        Ok(Self { client, step, weights, cache, position: 0 })
    }

    /// How many tokens the cache has room for.
    fn context(&self) -> usize {
        self.cache.first().and_then(|keys| keys.shape().dims().get(1)).map_or(0, |&it| it as usize)
    }

    /// Adds a token to the cache, in place, and gives the likeliest next one.
    fn read(&mut self, token: i32) -> Result<i32> {
        let token = self.client.device().upload(&HostArray::vector(&[token]))?;
        let position = self.client.device().upload(&HostArray::scalar(self.position))?;
        let weights = self.weights.iter().map(Buffer::lend);
        let cache = self.cache.drain(..).map(Buffer::donate);
        let arguments = weights.chain(cache).chain([token.lend(), position.lend()]);
        let results = self.step.execute(arguments)?;
        self.cache.extend(results);
        self.position += 1;
        Ok(self.cache.pop().ok_or("the program has no results")?.to_vec::<i32>()?[0])
    }
}

fn generate(Arguments { program, model: folder, prompt, count }: Arguments) -> Result<()> {
    let tokenizer = Tokenizer::load(&folder)?;
    let mut model = Model::load(&program, &folder.join("model.safetensors"))?;
    let mut tokens = tokenizer.encode(&prompt)?;
    let mut token = tokens.pop().ok_or("the prompt is empty")?;
    if count >= model.context().saturating_sub(tokens.len()) {
        return Err(format!("ask for at most {} tokens with the prompt", model.context()).into());
    }
    for known in tokens {
        model.read(known)?;
    }
    let mut out = io::stdout();
    write!(out, "{prompt}")?;
    for _ in 0..count {
        token = model.read(token)?;
        out.write_all(tokenizer.decode(token))?;
        out.flush()?;
    }
    Ok(writeln!(out)?)
}

fn main() -> ExitCode {
    let Err(error) = generate(Arguments::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}
