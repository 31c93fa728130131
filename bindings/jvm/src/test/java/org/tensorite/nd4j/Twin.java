package org.tensorite.nd4j;

import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One value in ND4J and in our API. A call runs the method of the same signature in both; what it throws is its value. */
record Twin(Object real, Object ours) {
    private static final Map<List<Object>, Method[]> METHODS = new ConcurrentHashMap<>();

    /** A class, for its static methods, by its name below {@code org.nd4j.linalg}. */
    static Twin type(String name) {
        try {
            Class<?> real = Class.forName("org.nd4j.linalg." + name);
            return new Twin(real, moved(real));
        } catch (ClassNotFoundException missing) {
            throw new AssertionError(missing);
        }
    }

    /** Our class for one of ND4J's, and any other as it is. */
    static Class<?> moved(Class<?> real) throws ClassNotFoundException {
        String name = real.getName().replace("org.nd4j.", "org.tensorite.nd4j.");
        return name.equals(real.getName()) ? real : Class.forName(name);
    }

    /** A Java array of twins, as a twin of arrays of this class. */
    Twin arrayOf(List<Twin> items) {
        Function<Boolean, Object> side = isReal -> {
            Object[] array = (Object[]) Array.newInstance((Class<?>) (isReal ? real : ours), items.size());
            Arrays.setAll(array, at -> isReal ? items.get(at).real : items.get(at).ours);
            return array;
        };
        return new Twin(side.apply(true), side.apply(false));
    }

    Twin call(String name, Object... arguments) {
        Object[] reals = side(arguments, Twin::real);
        Class<?> owner = real instanceof Class<?> type ? type : real.getClass();
        List<Object> key = List.of(owner, name, Stream.of(reals).map(Object::getClass).toList());
        Method[] methods = METHODS.computeIfAbsent(key, unused -> find(owner, name, reals));
        return new Twin(invoke(methods[0], real, reals), invoke(methods[1], ours, side(arguments, Twin::ours)));
    }

    /** ND4J changes the lists that it is given. */
    private static Object[] side(Object[] arguments, Function<Twin, Object> pick) {
        Function<Object, Object> own = it -> it instanceof int[] ints ? ints.clone() : it instanceof long[] longs ? longs.clone() : it;
        return Stream.of(arguments).map(it -> it instanceof Twin twin ? pick.apply(twin) : own.apply(it)).toArray();
    }

    private Method[] find(Class<?> owner, String name, Object[] values) {
        Method found = Stream.of(owner.getMethods())
                .filter(method -> method.getName().equals(name) && method.getParameterCount() == values.length)
                .filter(method -> IntStream.range(0, values.length).allMatch(at -> boxed(method.getParameterTypes()[at]).isInstance(values[at])))
                .max(Comparator.comparing(method -> Stream.of(method.getParameterTypes()).filter(Class::isPrimitive).count()))
                .orElseThrow(() -> new AssertionError("ND4J has no " + name + Arrays.deepToString(values)));
        try {
            Class<?>[] parameters = found.getParameterTypes();
            for (int at = 0; at < parameters.length; at++) {
                parameters[at] = moved(parameters[at]);
            }
            return new Method[] {found, (ours instanceof Class<?> type ? type : ours.getClass()).getMethod(name, parameters)};
        } catch (ReflectiveOperationException missing) {
            throw new AssertionError(missing);
        }
    }

    private static Class<?> boxed(Class<?> type) {
        return MethodType.methodType(type).wrap().returnType();
    }

    private static Object invoke(Method method, Object receiver, Object[] values) {
        try {
            return method.invoke(Modifier.isStatic(method.getModifiers()) ? null : receiver, values);
        } catch (InvocationTargetException thrown) {
            return thrown.getCause();
        } catch (IllegalAccessException hidden) {
            throw new AssertionError(hidden);
        }
    }
}
