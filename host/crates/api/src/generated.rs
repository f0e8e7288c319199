//! What each object and each operation becomes in Rust. The build script lists them, as calls of these
//! macros.

use std::marker::PhantomData;

use ref_cast::RefCast;
use serde_json::Value;

use crate::{Builder, Field, Includes, Location, Object, Operation, Read, ValueFor};

/// Gives an object or an operation a constant for each field, and its builder a method to set each.
macro_rules! fields {
    ($name:ident $(<$item:ident>)? {
        $($constant:ident $method:ident($text:literal, $location:ident, $schema:literal): $type:ty),*
    }) => {
        impl<$($item: Read)?> $name<$($item)?> {
            $(
                #[doc = concat!("The field `", $text, "`.")]
                pub const $constant: Field<Self, $type> = Field::new($text, Location::$location, $schema);
            )*
        }

        impl<$($item: Read)?> Builder<$name<$($item)?>> {
            $(
                #[doc = concat!("Sets `", $text, "`, unless the value is `None`.")]
                pub fn $method(self, value: impl ValueFor<$type>) -> Self {
                    self.set(Field::<_, $type>::new($text, Location::$location, $schema), value)
                }
            )*
        }
    };
}

macro_rules! object {
    ($name:ident $(<$item:ident>)? { $($constant:ident $method:ident $details:tt: $type:ty),* }) => {
        #[doc = concat!("JSON that follows the schema `", stringify!($name), "`. The default is null.")]
        #[derive(Clone, Default, RefCast)]
        #[repr(transparent)]
        pub struct $name<$($item)?>(Value $(, PhantomData<$item>)?);

        fields!($name $(<$item>)? { $($constant $method $details: $type),* });

        impl<$($item: Read)?> $name<$($item)?> {
            /// Starts building one, for a request.
            #[inline]
            pub fn builder() -> Builder<Self> {
                Default::default()
            }

            $(
                #[doc = concat!("Reads [`Self::", stringify!($constant), "`].")]
                #[inline]
                pub fn $method(&self) -> <$type as Read>::Borrowed<'_> {
                    self.get(Self::$constant)
                }
            )*
        }

        impl<$($item)?> From<Value> for $name<$($item)?> {
            fn from(json: Value) -> Self {
                Self(json $(, PhantomData::<$item>)?)
            }
        }

        impl<$($item: Read)?> Object for $name<$($item)?> {
            fn json(&self) -> &Value {
                &self.0
            }
        }
    };
}

macro_rules! operation {
    (
        $name:ident = $function:ident($($parameter:ident),*) -> $output:ty,
        $method:literal $route:literal $has_body:literal $fields:tt
    ) => {
        #[doc = concat!("The operation `", $method, " /v1/", $route, "`.")]
        pub enum $name {}

        fields!($name $fields);

        impl Operation for $name {
            const METHOD: &'static str = $method;
            const ROUTE: &'static str = $route;
            const HAS_BODY: bool = $has_body;
            type Output = $output;
        }

        #[doc = concat!("Starts building a call of [`", stringify!($name), "`].")]
        #[inline]
        pub fn $function($($parameter: &str),*) -> Builder<$name> {
            <Builder<$name> as Default>::default()$(.$parameter($parameter))*
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/api.rs"));
